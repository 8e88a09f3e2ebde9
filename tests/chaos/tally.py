"""A job whose tasks take long enough to be hit, and leave a mark each time that they start."""

import os
import time

from minihadoop.mapreduce import Job


class Tally(Job):
    def setup(self):
        open(os.path.join(self.task.params["marks"], self.task.attempt_id), "w").close()
        time.sleep(0.15)

    def map(self, offset, line):
        self.task.count("lines")
        for word in line.split():
            yield word, offset

    def reduce(self, word, offsets):
        self.task.count("words")
        yield word, hash(tuple(offsets))
