"""PageRank with GraphLite's own names, as a port from C++ would have it."""

from minigraph import GraphLiteAggregator, GraphLiteVertex


class Change(GraphLiteAggregator):
    def init(self):
        self.m_global = self.m_local = 0.0

    def accumulate(self, value):
        self.m_local += value

    def merge(self, value):
        self.m_global += value


class PageRank(GraphLiteVertex):
    aggregators = [Change()]

    def compute(self, pmsgs):
        if self.getSuperstep() == 0:
            rank = 1.0
        else:
            if self.getSuperstep() >= 2 and self.getAggrGlobal(0) < 1e-6:
                self.voteToHalt()
                return
            arrived = 0.0
            while not pmsgs.done():
                arrived += pmsgs.getValue()
                pmsgs.next()
            rank = 0.15 + 0.85 * arrived
            self.accumulateAggr(0, abs(self.getValue() - rank))
        self.mutableValue().value = rank
        degree = self.getOutEdgeIterator().size()
        if degree > 0:  # C++ divides by zero without complaint; Python does not
            self.sendMessageToAllNeighbors(rank / degree)

    def format(self, id, value):
        return f"{id}: {value:.6f}"
