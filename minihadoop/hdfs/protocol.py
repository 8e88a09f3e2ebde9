"""The messages and calls between clients, the NameNode and DataNodes."""

import enum
import struct
from typing import NamedTuple, Protocol

from minihadoop.base.errors import MinihadoopError, TryAgain
from minihadoop.fs.base import FileStatus, QuotaUsage
from minihadoop.runtime.rpc.access import Account, Caller, Rule, allow
from minihadoop.runtime.rpc.audit import audited
from minihadoop.runtime.rpc.wire import Bulk
from minihadoop.runtime.transport.auth import ClusterKey, Principal

MAX_READ_AT_ONCE = 16 << 20  # `read_blocks` counts each block as one chunk longer than it is.
LISTING_PAGE = 10_000
MAX_QUOTA = (1 << 63) - 1
TRANSFER_SIZE = 4 << 20  # An image or an edit log is sent in pieces of this size.
IMAGE_TIMEOUT = 600  # Writing a large image may take this many seconds.


class SafeMode(MinihadoopError):
    """An administrator has made the file system read-only."""


class StartingUp(TryAgain):
    """The NameNode is still learning where the blocks are."""


class NameNodeStopping(MinihadoopError):
    """The NameNode cannot write its edit log."""


class LeaseLost(MinihadoopError):
    """The file is no longer this writer's: it was deleted, or the writer fell silent."""


class NoDataNode(MinihadoopError):
    """No DataNode can take a block."""


class WrongCluster(MinihadoopError):
    """A DataNode's blocks belong to another NameNode."""


class BadReplica(MinihadoopError):
    """A replica is missing, stale or corrupt."""


class BlockMissing(MinihadoopError):
    """No replica of a block could be read."""


class Node(NamedTuple):
    name: str
    address: str
    rack: str = "/default-rack"


class BlockState(NamedTuple):
    """A block as committed, or a replica as stored."""

    id: int
    generation: int
    length: int

    def covers(self, block: "BlockState") -> bool:
        return self.generation >= block.generation and self.length >= block.length


class LocatedBlock(NamedTuple):
    block: BlockState
    nodes: list[Node]
    corrupt: bool = False  # If True, only damaged replicas are left to read intact chunks from.
    allowed_length: int = 0  # Its writer must `reserve` space before it writes past this length.


class LocatedFile(NamedTuple):
    status: FileStatus
    blocks: list[LocatedBlock]
    being_written: bool
    truncations: int = 0


class Commit(NamedTuple):
    """A writer's statement that these nodes have synced this much of its last block."""

    block: BlockState
    nodes: list[str]


class NewFile(NamedTuple):
    owner: str
    replication: int
    block_size: int
    overwrite: bool
    parents: bool
    permission: int = 0o644


class Attributes(NamedTuple):
    """What to change about a path; None leaves a field alone."""

    replication: int | None = None
    permission: int | None = None
    owner: str | None = None
    group: str | None = None
    modified: int | None = None
    accessed: int | None = None


class QuotaKind(enum.StrEnum):
    NAMES = enum.auto()
    SPACE = enum.auto()


class Usage(NamedTuple):
    capacity: int
    used: int
    remaining: int


class NodeReport(NamedTuple):
    node: Node
    alive: bool
    usage: Usage
    blocks: int
    silence: float
    service: str  # This is "Normal", "Decommission in progress" or "Decommissioned".


class ClusterReport(NamedTuple):
    safe_mode: bool
    starting: bool  # If True, safe mode ends once the blocks have been reported.
    nodes: list[NodeReport]
    blocks: int
    under_replicated: int
    corrupt: int
    missing: int

    @property
    def usage(self) -> Usage:
        """The sum over all the live nodes."""
        usages = [Usage(0, 0, 0), *(each.usage for each in self.nodes if each.alive)]
        return Usage(*map(sum, zip(*usages, strict=True)))


class Listing(NamedTuple):
    entries: list[FileStatus]
    start: int  # This many of the folder's entries come before these.
    total: int


class ClientProtocol(Protocol):
    """`call` is a token that the client makes up. The NameNode remembers it, across restarts too,
    so a repeated call succeeds without acting twice. `lease` names one opening of a file.
    A change with a `fence` is refused unless that path exists; see `minihadoop.fs.lock`."""

    @allow(Rule.OWNER)
    def status(self, path: str) -> FileStatus: ...

    @allow(Rule.OWNER)
    def listdir(self, path: str, after: str) -> list[FileStatus]:
        """The next `LISTING_PAGE` entries whose names follow `after`."""

    @allow(Rule.OWNER)
    def list_part(self, path: str, after: str, skip: int, count: int) -> Listing:
        """Like `listdir`, for up to `count` entries that come after another `skip`."""

    @allow(Rule.OWNER)
    def access_times(self, paths: list[str]) -> list[int]:
        """Takes up to `LISTING_PAGE` paths. One that does not exist has the time 0."""

    @allow(Rule.OWNER)
    def locate(self, path: str) -> LocatedFile: ...

    @allow(Rule.OWNER)
    def open(self, path: str) -> tuple[LocatedFile, dict[int, bytes]]:
        """Like `locate`, for a reader. An account also gets a token to read each block."""

    @allow(Rule.OWNER)
    def locate_files(self, paths: list[str]) -> list[LocatedFile]:
        """Like `locate` for each of up to `LISTING_PAGE` paths. It fails if any of those would."""

    @allow(Rule.OWNER)
    def open_files(self, paths: list[str]) -> list[tuple[LocatedFile, dict[int, bytes]]]:
        """The same for `open`."""

    @allow(Rule.OWNER)
    def read_token(self, block_id: int) -> bytes | None:
        """None if the block has been deleted."""

    @allow(Rule.OWNER)
    def write_token(self, lease: str, block_id: int) -> bytes: ...

    @allow(Rule.OWNER)
    def locate_block(self, block_id: int) -> LocatedBlock | None: ...

    @audited()
    @allow(Rule.OWNER)
    def mkdir(
        self, call: str, path: str, owner: str, parents: bool, fence: str = "", mode: int = 0o755
    ) -> None: ...

    @audited("overwrite")
    @allow(Rule.OWNER)
    def rename(
        self, call: str, source: str, target: str, overwrite: bool, fence: str = ""
    ) -> None: ...

    @audited("recursive")
    @allow(Rule.OWNER)
    def delete(self, call: str, path: str, recursive: bool, fence: str = "") -> None: ...

    @audited("attributes")
    @allow(Rule.OWNER)
    def set_attributes(self, path: str, attributes: Attributes) -> None: ...

    @audited("length")
    @allow(Rule.OWNER)
    def truncate(self, call: str, path: str, length: int, fence: str = "") -> None: ...

    @audited("sources")
    @allow(Rule.OWNER)
    def concat(self, call: str, target: str, sources: list[str], fence: str = "") -> None: ...

    @audited("kind", "limit")
    @allow(Rule.ADMIN, "change the quota of {}")
    def set_quota(self, path: str, kind: QuotaKind, limit: int | None) -> None:
        """None removes the limit. A limit may be less than what the folder already uses."""

    @allow(Rule.OWNER)
    def quota_usage(self, path: str) -> QuotaUsage | None: ...

    @allow(Rule.OWNER)
    def check_create(self, path: str, overwrite: bool) -> None:
        """Raises the `PermissionError` that `create` would, and changes nothing."""

    @allow(Rule.OWNER)
    def check_access(self, path: str, rights: int) -> None:
        """Raises `PermissionError` unless the caller has these rights, such as 6 for `rw-`."""

    @audited("options.overwrite")
    @allow(Rule.OWNER)
    def create(self, lease: str, path: str, options: NewFile, fence: str = "") -> float:
        """Returns the seconds within which the lease must be renewed."""

    @audited()
    @allow(Rule.OWNER)
    def append(self, lease: str, path: str, fence: str = "") -> tuple[float, LocatedFile]: ...

    @allow(Rule.OWNER)
    def add_block(self, lease: str, writer_node: str, excluded: list[str]) -> LocatedBlock:
        """A new last block and its pipeline. It replaces a last block that is still empty."""

    @allow(Rule.OWNER)
    def reserve(self, lease: str, length: int) -> LocatedBlock:
        """Charges quotas for the last block to grow to `length`, and returns that block."""

    @allow(Rule.OWNER)
    def extend_pipeline(self, lease: str, nodes: list[str], excluded: list[str]) -> list[Node]:
        """Candidates to join these nodes in the last block's pipeline, its other holders first."""

    @allow(Rule.OWNER)
    def new_generation(self, lease: str) -> int: ...

    @allow(Rule.OWNER)
    def commit_block(self, lease: str, commit: Commit, fence: str = "") -> None: ...

    @allow(Rule.OWNER)
    def close(self, lease: str, commit: Commit | None, fence: str = "") -> None: ...

    @allow(Rule.OWNER)
    def revert(self, lease: str, length: int) -> None:
        """Closes the file, cut back to `length`. A new file that is then empty is deleted."""

    @allow(Rule.OWNER)
    def renew(self, leases: list[str]) -> None: ...

    @allow(Rule.ACCOUNT)
    def report(self) -> ClusterReport: ...


class AdminProtocol(Protocol):
    @audited("on")
    @allow(Rule.ADMIN, "enter or leave safe mode")
    def set_safe_mode(self, on: bool) -> None: ...

    @audited()
    @allow(Rule.ADMIN, "save the namespace")
    def save_namespace(self) -> None: ...

    @audited()
    @allow(Rule.ADMIN, "refresh the list of nodes")
    def refresh_nodes(self) -> list[str]:
        """Returns the names in the files that match no DataNode."""

    @audited("threshold")
    @allow(Rule.ADMIN, "run the balancer")
    def balance(self, threshold: float) -> int:
        """Start more moves, and return how many replicas are still coming or going."""


class AccountProtocol(Protocol):
    @allow(Rule.ACCOUNT)
    def who_am_i(self) -> Caller: ...

    @allow(Rule.ADMIN, "list or change accounts")
    def accounts(self) -> list[Account]: ...

    @audited("account.name", "account.is_admin", "account.groups", "account.is_revoked")
    @allow(Rule.ADMIN, "change accounts")
    def set_account(self, account: Account) -> None:
        """Adds the account, or replaces the one of that name."""

    @audited("principal.user")
    @allow(Rule.ADMIN, "get an account's key")
    def issue_key(self, principal: Principal) -> ClusterKey: ...


class CheckpointSignature(NamedTuple):
    cluster_id: str
    txid: int
    image: int
    segments: list[int]  # These are the finished log segments that follow the image.
    incarnation: str  # It is new at each start, when the NameNode may have another history.


class CheckpointProtocol(Protocol):
    @allow(Rule.DAEMON)
    def signature(self) -> CheckpointSignature: ...

    @allow(Rule.DAEMON)
    def roll_edit_log(self) -> None: ...

    @allow(Rule.DAEMON)
    def read_file(self, incarnation: str, kind: str, txid: int, offset: int) -> Bulk: ...

    @allow(Rule.DAEMON)
    def put_image(
        self, incarnation: str, txid: int, offset: int, piece: Bulk, is_last: bool
    ) -> None: ...


class SecondaryProtocol(Protocol):
    @allow(Rule.ADMIN, "make a checkpoint")
    def checkpoint(self) -> int:
        """Make a checkpoint now, and return the last edit that it holds."""


# A block report gives the id, generation, length and condition of each replica.
REPLICA = struct.Struct(">QQQB")
INTACT, CORRUPT, GONE = range(3)


class Copy(NamedTuple):
    block: BlockState
    sources: list[Node]


class Delete(NamedTuple):
    block_id: int
    generation: int  # A replica that is newer than this has been reopened since, and must stay.


class Trim(NamedTuple):
    """Cuts off what was written to a replica and is no part of its block. No quota counts that."""

    block_id: int
    generation: int  # As in a `Delete`, a replica that is newer than this is left alone.
    length: int


class Orders(NamedTuple):
    """The NameNode never calls a DataNode. It answers heartbeats with work."""

    copy: list[Copy]
    delete: list[Delete]
    trim: list[Trim] = []
    report: list[int] = []  # The next heartbeat must tell the state of these blocks' replicas.


class DataNodeReports(Protocol):
    @allow(Rule.DAEMON)
    def cluster_id(self) -> str: ...

    @allow(Rule.DAEMON)
    def register(self, cluster_id: str, node: Node, usage: Usage, replicas: Bulk) -> None: ...

    @allow(Rule.DAEMON)
    def heartbeat(self, name: str, usage: Usage, changes: bytes) -> Orders | None:
        """None asks the node to register again."""


class BlockLimits(NamedTuple):
    """What the writer of an open block may ask of DataNodes."""

    committed: BlockState
    allowed_length: int
    newest_generation: int
    datanodes: list[str]  # These are their addresses.


class OpenBlockProtocol(Protocol):
    @allow(Rule.DAEMON)
    def block_limits(self, lease: str, block_id: int) -> BlockLimits:
        """Raises `LeaseLost` unless the lease has this block open."""


class Packet(NamedTuple):
    """Bytes for one block. A higher generation first cuts the replica back to `offset`."""

    block_id: int
    generation: int
    offset: int
    data: Bulk
    checksums: bytes
    sync: bool
    last: bool


class PipelineFault(NamedTuple):
    node: str
    reason: str


class Chunks(NamedTuple):
    data: Bulk
    checksums: bytes


class DataNodeProtocol(Protocol):
    """An account must give a `token` with each call; see `minihadoop.hdfs.block_tokens`."""

    @allow(Rule.OWNER)
    def write(
        self, packet: Packet, downstream: list[Node], token: bytes = b""
    ) -> PipelineFault | None:
        """Store the packet here and on every node downstream, or say which of those failed."""

    @allow(Rule.OWNER)
    def read(self, block: BlockState, offset: int, length: int, token: bytes = b"") -> Chunks:
        """Whole chunks, from `offset`, which must be the start of one."""

    @allow(Rule.OWNER)
    def read_blocks(
        self, blocks: list[BlockState], tokens: list[bytes]
    ) -> list[tuple[bytes, bytes]]:
        """The bytes and checksums of up to `LISTING_PAGE` small blocks. It fails if any does."""

    @allow(Rule.OWNER)
    def digest(self, block: BlockState, token: bytes = b"") -> bytes:
        """The MD5 of the block's checksums."""

    @allow(Rule.OWNER)
    def fetch(self, order: Copy, token: bytes = b"") -> None:
        """Get what has been written of a block from other nodes, in order to join its pipeline."""

    @allow(Rule.OWNER)
    def verify(self, block_id: int, token: bytes = b"") -> None:
        """A reader's request to check a replica that gave it bad bytes."""


def pipeline_timeout(timeout: float, downstream: int) -> float:
    """Each node waits longer than the next, so that the blame lands on the one that stalled."""
    return timeout * (1 + downstream / 4)
