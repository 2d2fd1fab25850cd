# Answers /N after N milliseconds, and appends a line to $SERVED_LOG for each.
require "close_when_draining"

use CloseWhenDraining
run(lambda do |env|
  sleep(env["PATH_INFO"][1..].to_i / 1000.0)
  File.write(ENV["SERVED_LOG"], "served\n", mode: "a")
  [200, { "content-length" => "2" }.freeze, ["ok"]]
end)
