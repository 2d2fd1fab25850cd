# A job that takes two seconds, and then records its number in Redis.
$stdout.sync = true

class Job
  include Sidekiq::Worker

  def perform(number)
    sleep 2
    Sidekiq.redis { |redis| redis.sadd("done", [number]) }
  end
end
