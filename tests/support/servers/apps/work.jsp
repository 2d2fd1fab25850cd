<%@ page session="false" import="java.io.File" %><%
  // The routes of work.py.
  String route = request.getRequestURI();
  if (route.equals("/hold")) {
    new File("started").createNewFile();
    while (!new File("finish").exists()) Thread.sleep(20);
  } else {
    Thread.sleep(Long.parseLong(route.substring("/sleep/".length())));
  }
%>finished
