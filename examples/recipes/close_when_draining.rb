# Rack middleware that answers with "Connection: close" while ebbtide drains. In config.ru:
#
#   require_relative "close_when_draining"
#   use CloseWhenDraining
class CloseWhenDraining
  MARK_FILE = [*ENV.values_at("EBBTIDE_MARK_FILE", "EBBTIDE_DEFAULT_MARK_FILE"), "/tmp/draining"]
              .find { |path| path && !path.empty? }
  STARTED = Time.now

  def initialize(app)
    @app = app
  end

  def call(env)
    status, headers, body = @app.call(env)
    headers = headers.merge("connection" => "close") if status.to_i >= 200 && draining?
    [status, headers, body]
  end

  private

  # A mark that is older than this process is from before a restart of the container.
  def draining?
    File.exist?(MARK_FILE) && File.mtime(MARK_FILE) >= STARTED
  rescue SystemCallError
    false
  end
end
