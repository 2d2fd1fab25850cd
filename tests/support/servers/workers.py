"""Queue consumers. Their work in flight is a job, which they take from a running Redis."""

import json
import sys
from pathlib import Path

from support.namespaces import LOOPBACK
from support.process import Process
from support.servers import Server, deploy
from support.waiting import PATIENCE, wait_until


class Job:
    def __init__(self, folder: Path):
        self._folder = folder
        wait_until((folder / "started").exists, "the job to start", 2 * PATIENCE)

    def finish(self) -> bool:
        """Fails the test if the job was lost, since nothing else shows that."""
        self.close()
        return wait_until((self._folder / "finished").exists, "the job to finish")

    def close(self) -> None:
        (self._folder / "finish").touch()


class Worker(Server):
    """It has no port of its own: `port` is that of Redis."""

    def __init__(self, folder: Path, redis_port: int, *files: str):
        self.folder, self.port = folder, redis_port
        self._prefix = [*deploy(folder, *files), f"REDIS_URL=redis://127.0.0.1:{redis_port}"]


class Celery(Worker):
    def __init__(self, folder: Path, redis_port: int):
        super().__init__(folder, redis_port, "work.py", "tasks.py")
        alone = ["--concurrency=1", "--without-mingle", "--without-gossip"]
        celery = [sys.executable, "-m", "celery", "-A", "tasks"]
        self.command = [*self._prefix, *celery, "worker", *alone]

    def begin(self) -> Job:
        with Process([*self._prefix, sys.executable, "tasks.py"]) as producer:
            assert producer.wait() == 0, producer
        return Job(self.folder)


class Sidekiq(Worker):
    def __init__(self, folder: Path, redis_port: int):
        super().__init__(folder, redis_port, "jobs.rb")
        self.command = [*self._prefix, "sidekiq", "--require", "./jobs.rb", "--concurrency", 1]

    def begin(self) -> Job:
        job = json.dumps({"class": "Hold", "args": [], "jid": "1", "queue": "default"})
        with LOOPBACK.connect(self.port) as redis:
            redis.sendall(f"LPUSH queue:default '{job}'\r\n".encode())
            assert redis.recv(16).startswith(b":")
        return Job(self.folder)
