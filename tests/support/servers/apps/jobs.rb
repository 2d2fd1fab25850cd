# A Sidekiq job that runs until the file `finish` exists.
class Hold
  include Sidekiq::Worker

  def perform
    File.write("started", "")
    sleep 0.02 until File.exist?("finish")
    File.write("finished", "")
  end
end
