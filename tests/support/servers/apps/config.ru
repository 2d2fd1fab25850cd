# The routes of work.py, for Rack.
run(lambda do |env|
  if env["PATH_INFO"] == "/hold"
    File.write("started", "")
    sleep 0.02 until File.exist?("finish")
  else
    sleep env["PATH_INFO"].delete_prefix("/sleep/").to_i / 1000.0
  end
  [200, { "content-length" => "8" }, ["finished"]]
end)
