<%@ page session="false" import="java.io.File" %><%
  // The routes of work.py.
  String route = request.getRequestURI();
  if (route.equals("/hold")) {
    new File("started").createNewFile();
    while (!new File("finish").exists()) Thread.sleep(20);
  } else if (route.startsWith("/stream/")) {
    for (int left = Integer.parseInt(route.substring("/stream/".length())); left > 0; left--) {
      out.write(" ");
      out.flush();
      Thread.sleep(100);
    }
  } else {
    Thread.sleep(Long.parseLong(route.substring("/sleep/".length())));
  }
%>finished
