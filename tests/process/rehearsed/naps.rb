# The job that queue-job gives to Sidekiq.
class Nap
  include Sidekiq::Worker

  def perform(seconds)
    sleep(seconds)
    Sidekiq.redis { |redis| redis.lpush("finished", jid) }
  end
end
