// Give this file your application's package. Before Jakarta EE 9, write javax for jakarta.

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.annotation.WebFilter;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.File;
import java.io.IOException;
import java.util.stream.Stream;

/** Answers with "Connection: close" while ebbtide drains. */
@WebFilter(urlPatterns = "/*", asyncSupported = true)
public class CloseWhenDraining extends HttpFilter {
  private final long started = System.currentTimeMillis();
  private final File markFile =
      new File(
          Stream.of(System.getenv("EBBTIDE_MARK_FILE"), System.getenv("EBBTIDE_DEFAULT_MARK_FILE"))
              .filter(path -> path != null && !path.isEmpty())
              .findFirst()
              .orElse("/tmp/draining"));

  @Override
  protected void doFilter(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    // A mark that is older than this filter is from before a restart of the container.
    if (markFile.lastModified() >= started
        && request.getProtocol().startsWith("HTTP/1")
        && request.getHeader("Upgrade") == null) {
      response.setHeader("Connection", "close");
    }
    chain.doFilter(request, response);
  }
}
