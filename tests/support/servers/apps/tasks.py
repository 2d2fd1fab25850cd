"""A Celery application. Run by itself, it queues one job."""

import os
from pathlib import Path

from celery import Celery
from work import perform

app = Celery(broker=os.environ["REDIS_URL"])


@app.task(name="hold")
def hold():
    perform("/hold")
    Path("finished").touch()


if __name__ == "__main__":
    hold.delay()
