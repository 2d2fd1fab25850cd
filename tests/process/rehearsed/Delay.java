import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.FileWriter;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/** Answers /N after N milliseconds, and appends a line to $SERVED_LOG for each. */
@WebServlet("/*")
public class Delay extends HttpServlet {
  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    LockSupport.parkNanos(Long.parseLong(request.getPathInfo().substring(1)) * 1_000_000);
    try (var log = new FileWriter(System.getenv("SERVED_LOG"), true)) {
      log.write("served\n");
    }
    response.getWriter().write("ok");
  }
}
