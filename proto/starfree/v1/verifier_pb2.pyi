from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_BRASP: _ClassVar[Kind]
    KIND_FO: _ClassVar[Kind]
    KIND_LTL: _ClassVar[Kind]
    KIND_RE: _ClassVar[Kind]
    KIND_DFA: _ClassVar[Kind]
    KIND_TRANSFORMER: _ClassVar[Kind]
    KIND_ONNX: _ClassVar[Kind]
    KIND_CRASP: _ClassVar[Kind]

class Engine(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENGINE_UNSPECIFIED: _ClassVar[Engine]
    ENGINE_AUTO: _ClassVar[Engine]
    ENGINE_BOUNDED: _ClassVar[Engine]
    ENGINE_AUTOMATON: _ClassVar[Engine]
    ENGINE_INDUCTION: _ClassVar[Engine]
    ENGINE_EVALUATION: _ClassVar[Engine]
    ENGINE_ENCLOSURE: _ClassVar[Engine]
    ENGINE_COUNTING: _ClassVar[Engine]

class Arithmetic(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ARITHMETIC_UNSPECIFIED: _ClassVar[Arithmetic]
    ARITHMETIC_FLOAT32: _ClassVar[Arithmetic]
    ARITHMETIC_REAL: _ClassVar[Arithmetic]

class At(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AT_UNSPECIFIED: _ClassVar[At]
    AT_FIRST: _ClassVar[At]
    AT_LAST: _ClassVar[At]

class Read(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    READ_UNSPECIFIED: _ClassVar[Read]
    READ_CLASSES: _ClassVar[Read]
    READ_TOKENS: _ClassVar[Read]

class Next(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NEXT_UNSPECIFIED: _ClassVar[Next]
    NEXT_WEAK: _ClassVar[Next]
    NEXT_STRONG: _ClassVar[Next]

class Dialect(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DIALECT_UNSPECIFIED: _ClassVar[Dialect]
    DIALECT_SPOT: _ClassVar[Dialect]
    DIALECT_LTLF2DFA: _ClassVar[Dialect]
    DIALECT_BLACK: _ClassVar[Dialect]
    DIALECT_PAPER: _ClassVar[Dialect]
    DIALECT_TEXTBOOK: _ClassVar[Dialect]
    DIALECT_PYTHON: _ClassVar[Dialect]

class Emit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EMIT_UNSPECIFIED: _ClassVar[Emit]
    EMIT_CNF: _ClassVar[Emit]
    EMIT_SMT2: _ClassVar[Emit]
    EMIT_AIG: _ClassVar[Emit]
    EMIT_MONA: _ClassVar[Emit]

class Query(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    QUERY_UNSPECIFIED: _ClassVar[Query]
    QUERY_EQUIV: _ClassVar[Query]
    QUERY_SUBSET: _ClassVar[Query]
    QUERY_EMPTY: _ClassVar[Query]

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_PROVED: _ClassVar[Verdict]
    VERDICT_REFUTED: _ClassVar[Verdict]
    VERDICT_UNKNOWN: _ClassVar[Verdict]

class Side(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SIDE_UNSPECIFIED: _ClassVar[Side]
    SIDE_LEFT: _ClassVar[Side]
    SIDE_RIGHT: _ClassVar[Side]
    SIDE_ASSUMPTION: _ClassVar[Side]
    SIDE_WORD: _ClassVar[Side]

class Target(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TARGET_UNSPECIFIED: _ClassVar[Target]
    TARGET_BRASP: _ClassVar[Target]
    TARGET_FO: _ClassVar[Target]
    TARGET_LTL: _ClassVar[Target]
    TARGET_RE: _ClassVar[Target]
    TARGET_DFA: _ClassVar[Target]
    TARGET_TRANSFORMER: _ClassVar[Target]
    TARGET_DOT: _ClassVar[Target]
    TARGET_SVG: _ClassVar[Target]
    TARGET_HOA: _ClassVar[Target]
    TARGET_MONA: _ClassVar[Target]
    TARGET_ONNX: _ClassVar[Target]
    TARGET_CRASP: _ClassVar[Target]
    TARGET_TIKZ: _ClassVar[Target]

class Masks(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MASKS_UNSPECIFIED: _ClassVar[Masks]
    MASKS_NON_STRICT: _ClassVar[Masks]
    MASKS_LEFTMOST: _ClassVar[Masks]

class Attention(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ATTENTION_UNSPECIFIED: _ClassVar[Attention]
    ATTENTION_HARD: _ClassVar[Attention]
    ATTENTION_SOFTMAX: _ClassVar[Attention]
KIND_UNSPECIFIED: Kind
KIND_BRASP: Kind
KIND_FO: Kind
KIND_LTL: Kind
KIND_RE: Kind
KIND_DFA: Kind
KIND_TRANSFORMER: Kind
KIND_ONNX: Kind
KIND_CRASP: Kind
ENGINE_UNSPECIFIED: Engine
ENGINE_AUTO: Engine
ENGINE_BOUNDED: Engine
ENGINE_AUTOMATON: Engine
ENGINE_INDUCTION: Engine
ENGINE_EVALUATION: Engine
ENGINE_ENCLOSURE: Engine
ENGINE_COUNTING: Engine
ARITHMETIC_UNSPECIFIED: Arithmetic
ARITHMETIC_FLOAT32: Arithmetic
ARITHMETIC_REAL: Arithmetic
AT_UNSPECIFIED: At
AT_FIRST: At
AT_LAST: At
READ_UNSPECIFIED: Read
READ_CLASSES: Read
READ_TOKENS: Read
NEXT_UNSPECIFIED: Next
NEXT_WEAK: Next
NEXT_STRONG: Next
DIALECT_UNSPECIFIED: Dialect
DIALECT_SPOT: Dialect
DIALECT_LTLF2DFA: Dialect
DIALECT_BLACK: Dialect
DIALECT_PAPER: Dialect
DIALECT_TEXTBOOK: Dialect
DIALECT_PYTHON: Dialect
EMIT_UNSPECIFIED: Emit
EMIT_CNF: Emit
EMIT_SMT2: Emit
EMIT_AIG: Emit
EMIT_MONA: Emit
QUERY_UNSPECIFIED: Query
QUERY_EQUIV: Query
QUERY_SUBSET: Query
QUERY_EMPTY: Query
VERDICT_UNSPECIFIED: Verdict
VERDICT_PROVED: Verdict
VERDICT_REFUTED: Verdict
VERDICT_UNKNOWN: Verdict
SIDE_UNSPECIFIED: Side
SIDE_LEFT: Side
SIDE_RIGHT: Side
SIDE_ASSUMPTION: Side
SIDE_WORD: Side
TARGET_UNSPECIFIED: Target
TARGET_BRASP: Target
TARGET_FO: Target
TARGET_LTL: Target
TARGET_RE: Target
TARGET_DFA: Target
TARGET_TRANSFORMER: Target
TARGET_DOT: Target
TARGET_SVG: Target
TARGET_HOA: Target
TARGET_MONA: Target
TARGET_ONNX: Target
TARGET_CRASP: Target
TARGET_TIKZ: Target
MASKS_UNSPECIFIED: Masks
MASKS_NON_STRICT: Masks
MASKS_LEFTMOST: Masks
ATTENTION_UNSPECIFIED: Attention
ATTENTION_HARD: Attention
ATTENTION_SOFTMAX: Attention

class Input(_message.Message):
    __slots__ = ("kind", "text", "data", "name", "load_options")
    KIND_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LOAD_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    text: str
    data: bytes
    name: str
    load_options: Options
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., text: _Optional[str] = ..., data: _Optional[bytes] = ..., name: _Optional[str] = ..., load_options: _Optional[_Union[Options, _Mapping]] = ...) -> None: ...

class VectorPair(_message.Message):
    __slots__ = ("left", "right")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    left: str
    right: str
    def __init__(self, left: _Optional[str] = ..., right: _Optional[str] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("alphabet", "props", "at", "next", "dialect", "tokens", "append_eos", "read", "timeout", "memory", "engine", "cross_check", "jobs", "verbose", "bound", "solver", "nonempty", "max_length", "assume", "emit", "certificate", "arithmetic", "first", "vectors", "next_symbols", "greedy", "horizon")
    ALPHABET_FIELD_NUMBER: _ClassVar[int]
    PROPS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    DIALECT_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    APPEND_EOS_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    CROSS_CHECK_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    VERBOSE_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    SOLVER_FIELD_NUMBER: _ClassVar[int]
    NONEMPTY_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    ASSUME_FIELD_NUMBER: _ClassVar[int]
    EMIT_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    ARITHMETIC_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    NEXT_SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    GREEDY_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    alphabet: _containers.RepeatedScalarFieldContainer[str]
    props: _containers.RepeatedScalarFieldContainer[str]
    at: At
    next: Next
    dialect: Dialect
    tokens: _containers.RepeatedScalarFieldContainer[str]
    append_eos: bool
    read: Read
    timeout: float
    memory: float
    engine: Engine
    cross_check: bool
    jobs: int
    verbose: bool
    bound: int
    solver: str
    nonempty: bool
    max_length: int
    assume: Input
    emit: Emit
    certificate: bool
    arithmetic: Arithmetic
    first: bool
    vectors: _containers.RepeatedCompositeFieldContainer[VectorPair]
    next_symbols: bool
    greedy: bool
    horizon: int
    def __init__(self, alphabet: _Optional[_Iterable[str]] = ..., props: _Optional[_Iterable[str]] = ..., at: _Optional[_Union[At, str]] = ..., next: _Optional[_Union[Next, str]] = ..., dialect: _Optional[_Union[Dialect, str]] = ..., tokens: _Optional[_Iterable[str]] = ..., append_eos: bool = ..., read: _Optional[_Union[Read, str]] = ..., timeout: _Optional[float] = ..., memory: _Optional[float] = ..., engine: _Optional[_Union[Engine, str]] = ..., cross_check: bool = ..., jobs: _Optional[int] = ..., verbose: bool = ..., bound: _Optional[int] = ..., solver: _Optional[str] = ..., nonempty: bool = ..., max_length: _Optional[int] = ..., assume: _Optional[_Union[Input, _Mapping]] = ..., emit: _Optional[_Union[Emit, str]] = ..., certificate: bool = ..., arithmetic: _Optional[_Union[Arithmetic, str]] = ..., first: bool = ..., vectors: _Optional[_Iterable[_Union[VectorPair, _Mapping]]] = ..., next_symbols: bool = ..., greedy: bool = ..., horizon: _Optional[int] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("query", "left", "right", "options", "traces")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    TRACES_FIELD_NUMBER: _ClassVar[int]
    query: Query
    left: Input
    right: Input
    options: Options
    traces: bool
    def __init__(self, query: _Optional[_Union[Query, str]] = ..., left: _Optional[_Union[Input, _Mapping]] = ..., right: _Optional[_Union[Input, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., traces: bool = ...) -> None: ...

class Letter(_message.Message):
    __slots__ = ("symbol", "props")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    PROPS_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    props: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, symbol: _Optional[str] = ..., props: _Optional[_Iterable[str]] = ...) -> None: ...

class Word(_message.Message):
    __slots__ = ("letters",)
    LETTERS_FIELD_NUMBER: _ClassVar[int]
    letters: _containers.RepeatedCompositeFieldContainer[Letter]
    def __init__(self, letters: _Optional[_Iterable[_Union[Letter, _Mapping]]] = ...) -> None: ...

class Trace(_message.Message):
    __slots__ = ("accepted", "word", "bos", "eos", "vectors", "heads", "margins", "output")
    class Vector(_message.Message):
        __slots__ = ("name", "values", "categories", "integers")
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        CATEGORIES_FIELD_NUMBER: _ClassVar[int]
        INTEGERS_FIELD_NUMBER: _ClassVar[int]
        name: str
        values: str
        categories: _containers.RepeatedScalarFieldContainer[str]
        integers: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, name: _Optional[str] = ..., values: _Optional[str] = ..., categories: _Optional[_Iterable[str]] = ..., integers: _Optional[_Iterable[str]] = ...) -> None: ...
    class Head(_message.Message):
        __slots__ = ("name", "attends", "weights")
        NAME_FIELD_NUMBER: _ClassVar[int]
        ATTENDS_FIELD_NUMBER: _ClassVar[int]
        WEIGHTS_FIELD_NUMBER: _ClassVar[int]
        name: str
        attends: _containers.RepeatedScalarFieldContainer[int]
        weights: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, name: _Optional[str] = ..., attends: _Optional[_Iterable[int]] = ..., weights: _Optional[_Iterable[float]] = ...) -> None: ...
    class Margin(_message.Message):
        __slots__ = ("name", "logits")
        NAME_FIELD_NUMBER: _ClassVar[int]
        LOGITS_FIELD_NUMBER: _ClassVar[int]
        name: str
        logits: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, name: _Optional[str] = ..., logits: _Optional[_Iterable[float]] = ...) -> None: ...
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    BOS_FIELD_NUMBER: _ClassVar[int]
    EOS_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    HEADS_FIELD_NUMBER: _ClassVar[int]
    MARGINS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    accepted: bool
    word: Word
    bos: bool
    eos: bool
    vectors: _containers.RepeatedCompositeFieldContainer[Trace.Vector]
    heads: _containers.RepeatedCompositeFieldContainer[Trace.Head]
    margins: _containers.RepeatedCompositeFieldContainer[Trace.Margin]
    output: str
    def __init__(self, accepted: bool = ..., word: _Optional[_Union[Word, _Mapping]] = ..., bos: bool = ..., eos: bool = ..., vectors: _Optional[_Iterable[_Union[Trace.Vector, _Mapping]]] = ..., heads: _Optional[_Iterable[_Union[Trace.Head, _Mapping]]] = ..., margins: _Optional[_Iterable[_Union[Trace.Margin, _Mapping]]] = ..., output: _Optional[str] = ...) -> None: ...

class Counterexample(_message.Message):
    __slots__ = ("word", "text", "accepted_by", "shortest", "replayed", "vector", "position", "traces", "margin", "values", "produced", "expected", "probabilities", "arithmetic")
    WORD_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_BY_FIELD_NUMBER: _ClassVar[int]
    SHORTEST_FIELD_NUMBER: _ClassVar[int]
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    TRACES_FIELD_NUMBER: _ClassVar[int]
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    PRODUCED_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    ARITHMETIC_FIELD_NUMBER: _ClassVar[int]
    word: Word
    text: str
    accepted_by: Side
    shortest: bool
    replayed: bool
    vector: str
    position: int
    traces: _containers.RepeatedCompositeFieldContainer[Trace]
    margin: float
    values: _containers.RepeatedScalarFieldContainer[str]
    produced: _containers.RepeatedScalarFieldContainer[str]
    expected: _containers.RepeatedScalarFieldContainer[str]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    arithmetic: Arithmetic
    def __init__(self, word: _Optional[_Union[Word, _Mapping]] = ..., text: _Optional[str] = ..., accepted_by: _Optional[_Union[Side, str]] = ..., shortest: bool = ..., replayed: bool = ..., vector: _Optional[str] = ..., position: _Optional[int] = ..., traces: _Optional[_Iterable[_Union[Trace, _Mapping]]] = ..., margin: _Optional[float] = ..., values: _Optional[_Iterable[str]] = ..., produced: _Optional[_Iterable[str]] = ..., expected: _Optional[_Iterable[str]] = ..., probabilities: _Optional[_Iterable[float]] = ..., arithmetic: _Optional[_Union[Arithmetic, str]] = ...) -> None: ...

class InputRecord(_message.Message):
    __slots__ = ("name", "kind", "sha256", "reading")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: Kind
    sha256: str
    reading: Reading
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[Kind, str]] = ..., sha256: _Optional[str] = ..., reading: _Optional[_Union[Reading, _Mapping]] = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ("tokens", "bos", "eos", "at", "outputs", "accept")
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    BOS_FIELD_NUMBER: _ClassVar[int]
    EOS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_FIELD_NUMBER: _ClassVar[int]
    tokens: _containers.RepeatedScalarFieldContainer[str]
    bos: bool
    eos: bool
    at: str
    outputs: str
    accept: str
    def __init__(self, tokens: _Optional[_Iterable[str]] = ..., bos: bool = ..., eos: bool = ..., at: _Optional[str] = ..., outputs: _Optional[str] = ..., accept: _Optional[str] = ...) -> None: ...

class Signature(_message.Message):
    __slots__ = ("alphabet", "props")
    ALPHABET_FIELD_NUMBER: _ClassVar[int]
    PROPS_FIELD_NUMBER: _ClassVar[int]
    alphabet: _containers.RepeatedScalarFieldContainer[str]
    props: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, alphabet: _Optional[_Iterable[str]] = ..., props: _Optional[_Iterable[str]] = ...) -> None: ...

class CheckResponse(_message.Message):
    __slots__ = ("verdict", "counterexample", "reason", "checked_up_to", "max_length", "signature", "sides", "empty_word", "engine", "seconds", "notes", "emitted", "certificate", "query", "version", "inputs", "assume", "vectors", "next_symbols", "greedy", "horizon", "semantics")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    COUNTEREXAMPLE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CHECKED_UP_TO_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    SIDES_FIELD_NUMBER: _ClassVar[int]
    EMPTY_WORD_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    EMITTED_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    ASSUME_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    NEXT_SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    GREEDY_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    SEMANTICS_FIELD_NUMBER: _ClassVar[int]
    verdict: Verdict
    counterexample: Counterexample
    reason: str
    checked_up_to: int
    max_length: int
    signature: Signature
    sides: _containers.RepeatedCompositeFieldContainer[Signature]
    empty_word: bool
    engine: str
    seconds: float
    notes: _containers.RepeatedScalarFieldContainer[str]
    emitted: bytes
    certificate: bytes
    query: Query
    version: str
    inputs: _containers.RepeatedCompositeFieldContainer[InputRecord]
    assume: InputRecord
    vectors: _containers.RepeatedCompositeFieldContainer[VectorPair]
    next_symbols: bool
    greedy: bool
    horizon: int
    semantics: str
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., counterexample: _Optional[_Union[Counterexample, _Mapping]] = ..., reason: _Optional[str] = ..., checked_up_to: _Optional[int] = ..., max_length: _Optional[int] = ..., signature: _Optional[_Union[Signature, _Mapping]] = ..., sides: _Optional[_Iterable[_Union[Signature, _Mapping]]] = ..., empty_word: bool = ..., engine: _Optional[str] = ..., seconds: _Optional[float] = ..., notes: _Optional[_Iterable[str]] = ..., emitted: _Optional[bytes] = ..., certificate: _Optional[bytes] = ..., query: _Optional[_Union[Query, str]] = ..., version: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[InputRecord, _Mapping]]] = ..., assume: _Optional[_Union[InputRecord, _Mapping]] = ..., vectors: _Optional[_Iterable[_Union[VectorPair, _Mapping]]] = ..., next_symbols: bool = ..., greedy: bool = ..., horizon: _Optional[int] = ..., semantics: _Optional[str] = ...) -> None: ...

class WatchCheckRequest(_message.Message):
    __slots__ = ("check",)
    CHECK_FIELD_NUMBER: _ClassVar[int]
    check: CheckRequest
    def __init__(self, check: _Optional[_Union[CheckRequest, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("engine", "checked_up_to", "counterexample_length", "seconds")
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    CHECKED_UP_TO_FIELD_NUMBER: _ClassVar[int]
    COUNTEREXAMPLE_LENGTH_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    engine: str
    checked_up_to: int
    counterexample_length: int
    seconds: float
    def __init__(self, engine: _Optional[str] = ..., checked_up_to: _Optional[int] = ..., counterexample_length: _Optional[int] = ..., seconds: _Optional[float] = ...) -> None: ...

class WatchCheckResponse(_message.Message):
    __slots__ = ("progress", "outcome")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    outcome: CheckResponse
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., outcome: _Optional[_Union[CheckResponse, _Mapping]] = ...) -> None: ...

class BatchCheckRequest(_message.Message):
    __slots__ = ("checks",)
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    checks: _containers.RepeatedCompositeFieldContainer[CheckRequest]
    def __init__(self, checks: _Optional[_Iterable[_Union[CheckRequest, _Mapping]]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("code", "message", "problem")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    problem: InputProblem
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., problem: _Optional[_Union[InputProblem, _Mapping]] = ...) -> None: ...

class BatchCheckResponse(_message.Message):
    __slots__ = ("index", "outcome", "failure")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    index: int
    outcome: CheckResponse
    failure: Failure
    def __init__(self, index: _Optional[int] = ..., outcome: _Optional[_Union[CheckResponse, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class InputProblem(_message.Message):
    __slots__ = ("message", "hint", "side", "line", "column", "excerpt", "excerpt_column")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    EXCERPT_FIELD_NUMBER: _ClassVar[int]
    EXCERPT_COLUMN_FIELD_NUMBER: _ClassVar[int]
    message: str
    hint: str
    side: Side
    line: int
    column: int
    excerpt: str
    excerpt_column: int
    def __init__(self, message: _Optional[str] = ..., hint: _Optional[str] = ..., side: _Optional[_Union[Side, str]] = ..., line: _Optional[int] = ..., column: _Optional[int] = ..., excerpt: _Optional[str] = ..., excerpt_column: _Optional[int] = ...) -> None: ...

class RunRequest(_message.Message):
    __slots__ = ("input", "text", "letters", "options")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LETTERS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    input: Input
    text: str
    letters: Word
    options: Options
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., text: _Optional[str] = ..., letters: _Optional[_Union[Word, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ...) -> None: ...

class RunResponse(_message.Message):
    __slots__ = ("trace", "undecided")
    TRACE_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    trace: Trace
    undecided: str
    def __init__(self, trace: _Optional[_Union[Trace, _Mapping]] = ..., undecided: _Optional[str] = ...) -> None: ...

class ConvertRequest(_message.Message):
    __slots__ = ("input", "to", "options", "verify", "attention", "max_length", "masks", "next_symbols", "greedy", "arithmetic", "shallow")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    ATTENTION_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    NEXT_SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    GREEDY_FIELD_NUMBER: _ClassVar[int]
    ARITHMETIC_FIELD_NUMBER: _ClassVar[int]
    SHALLOW_FIELD_NUMBER: _ClassVar[int]
    input: Input
    to: Target
    options: Options
    verify: bool
    attention: Attention
    max_length: int
    masks: Masks
    next_symbols: bool
    greedy: bool
    arithmetic: Arithmetic
    shallow: bool
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., to: _Optional[_Union[Target, str]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., verify: bool = ..., attention: _Optional[_Union[Attention, str]] = ..., max_length: _Optional[int] = ..., masks: _Optional[_Union[Masks, str]] = ..., next_symbols: bool = ..., greedy: bool = ..., arithmetic: _Optional[_Union[Arithmetic, str]] = ..., shallow: bool = ...) -> None: ...

class ConvertResponse(_message.Message):
    __slots__ = ("text", "data", "undecided", "notes", "best")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    text: str
    data: bytes
    undecided: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    best: bytes
    def __init__(self, text: _Optional[str] = ..., data: _Optional[bytes] = ..., undecided: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., best: _Optional[bytes] = ...) -> None: ...

class InfoRequest(_message.Message):
    __slots__ = ("input", "options")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    input: Input
    options: Options
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ...) -> None: ...

class Facts(_message.Message):
    __slots__ = ("kind", "signature", "empty_word", "size", "attention_depth", "quantifier_depth", "notes")
    KIND_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    EMPTY_WORD_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ATTENTION_DEPTH_FIELD_NUMBER: _ClassVar[int]
    QUANTIFIER_DEPTH_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    signature: Signature
    empty_word: bool
    size: int
    attention_depth: int
    quantifier_depth: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., signature: _Optional[_Union[Signature, _Mapping]] = ..., empty_word: bool = ..., size: _Optional[int] = ..., attention_depth: _Optional[int] = ..., quantifier_depth: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class InfoResponse(_message.Message):
    __slots__ = ("facts", "states", "undecided")
    FACTS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    facts: Facts
    states: int
    undecided: str
    def __init__(self, facts: _Optional[_Union[Facts, _Mapping]] = ..., states: _Optional[int] = ..., undecided: _Optional[str] = ...) -> None: ...

class ClassifyRequest(_message.Message):
    __slots__ = ("input", "options", "depth")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    input: Input
    options: Options
    depth: bool
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., depth: bool = ...) -> None: ...

class Witness(_message.Message):
    __slots__ = ("accepted", "rejected", "prefix", "loop", "suffix", "period", "filler", "accepted_patterns", "rejected_pattern", "least_n")
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    SUFFIX_FIELD_NUMBER: _ClassVar[int]
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    FILLER_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_PATTERNS_FIELD_NUMBER: _ClassVar[int]
    REJECTED_PATTERN_FIELD_NUMBER: _ClassVar[int]
    LEAST_N_FIELD_NUMBER: _ClassVar[int]
    accepted: Word
    rejected: Word
    prefix: Word
    loop: Word
    suffix: Word
    period: int
    filler: Word
    accepted_patterns: _containers.RepeatedScalarFieldContainer[str]
    rejected_pattern: str
    least_n: int
    def __init__(self, accepted: _Optional[_Union[Word, _Mapping]] = ..., rejected: _Optional[_Union[Word, _Mapping]] = ..., prefix: _Optional[_Union[Word, _Mapping]] = ..., loop: _Optional[_Union[Word, _Mapping]] = ..., suffix: _Optional[_Union[Word, _Mapping]] = ..., period: _Optional[int] = ..., filler: _Optional[_Union[Word, _Mapping]] = ..., accepted_patterns: _Optional[_Iterable[str]] = ..., rejected_pattern: _Optional[str] = ..., least_n: _Optional[int] = ...) -> None: ...

class AttentionDepth(_message.Message):
    __slots__ = ("at_least", "at_most", "accepted", "rejected", "program")
    AT_LEAST_FIELD_NUMBER: _ClassVar[int]
    AT_MOST_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    at_least: int
    at_most: int
    accepted: Word
    rejected: Word
    program: str
    def __init__(self, at_least: _Optional[int] = ..., at_most: _Optional[int] = ..., accepted: _Optional[_Union[Word, _Mapping]] = ..., rejected: _Optional[_Union[Word, _Mapping]] = ..., program: _Optional[str] = ...) -> None: ...

class Membership(_message.Message):
    __slots__ = ("member", "witness")
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    WITNESS_FIELD_NUMBER: _ClassVar[int]
    member: bool
    witness: Witness
    def __init__(self, member: bool = ..., witness: _Optional[_Union[Witness, _Mapping]] = ...) -> None: ...

class ClassifyResponse(_message.Message):
    __slots__ = ("signature", "star_free", "stutter_invariant", "ac0", "modulus", "undecided", "notes", "crasp", "r_trivial", "definite", "piecewise_testable", "strictly_piecewise", "fo2", "strictly_local", "locally_testable", "threshold_testable", "tier_strictly_local", "tier_locally_testable", "tier_threshold_testable", "attention_depth")
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    STAR_FREE_FIELD_NUMBER: _ClassVar[int]
    STUTTER_INVARIANT_FIELD_NUMBER: _ClassVar[int]
    AC0_FIELD_NUMBER: _ClassVar[int]
    MODULUS_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    CRASP_FIELD_NUMBER: _ClassVar[int]
    R_TRIVIAL_FIELD_NUMBER: _ClassVar[int]
    DEFINITE_FIELD_NUMBER: _ClassVar[int]
    PIECEWISE_TESTABLE_FIELD_NUMBER: _ClassVar[int]
    STRICTLY_PIECEWISE_FIELD_NUMBER: _ClassVar[int]
    FO2_FIELD_NUMBER: _ClassVar[int]
    STRICTLY_LOCAL_FIELD_NUMBER: _ClassVar[int]
    LOCALLY_TESTABLE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_TESTABLE_FIELD_NUMBER: _ClassVar[int]
    TIER_STRICTLY_LOCAL_FIELD_NUMBER: _ClassVar[int]
    TIER_LOCALLY_TESTABLE_FIELD_NUMBER: _ClassVar[int]
    TIER_THRESHOLD_TESTABLE_FIELD_NUMBER: _ClassVar[int]
    ATTENTION_DEPTH_FIELD_NUMBER: _ClassVar[int]
    signature: Signature
    star_free: Membership
    stutter_invariant: Membership
    ac0: Membership
    modulus: int
    undecided: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    crasp: Membership
    r_trivial: Membership
    definite: Membership
    piecewise_testable: Membership
    strictly_piecewise: Membership
    fo2: Membership
    strictly_local: Membership
    locally_testable: Membership
    threshold_testable: Membership
    tier_strictly_local: Membership
    tier_locally_testable: Membership
    tier_threshold_testable: Membership
    attention_depth: AttentionDepth
    def __init__(self, signature: _Optional[_Union[Signature, _Mapping]] = ..., star_free: _Optional[_Union[Membership, _Mapping]] = ..., stutter_invariant: _Optional[_Union[Membership, _Mapping]] = ..., ac0: _Optional[_Union[Membership, _Mapping]] = ..., modulus: _Optional[int] = ..., undecided: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., crasp: _Optional[_Union[Membership, _Mapping]] = ..., r_trivial: _Optional[_Union[Membership, _Mapping]] = ..., definite: _Optional[_Union[Membership, _Mapping]] = ..., piecewise_testable: _Optional[_Union[Membership, _Mapping]] = ..., strictly_piecewise: _Optional[_Union[Membership, _Mapping]] = ..., fo2: _Optional[_Union[Membership, _Mapping]] = ..., strictly_local: _Optional[_Union[Membership, _Mapping]] = ..., locally_testable: _Optional[_Union[Membership, _Mapping]] = ..., threshold_testable: _Optional[_Union[Membership, _Mapping]] = ..., tier_strictly_local: _Optional[_Union[Membership, _Mapping]] = ..., tier_locally_testable: _Optional[_Union[Membership, _Mapping]] = ..., tier_threshold_testable: _Optional[_Union[Membership, _Mapping]] = ..., attention_depth: _Optional[_Union[AttentionDepth, _Mapping]] = ...) -> None: ...

class Lengths(_message.Message):
    __slots__ = ("first", "last")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    first: int
    last: int
    def __init__(self, first: _Optional[int] = ..., last: _Optional[int] = ...) -> None: ...

class CountRequest(_message.Message):
    __slots__ = ("input", "lengths", "options")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    input: Input
    lengths: Lengths
    options: Options
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., lengths: _Optional[_Union[Lengths, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ...) -> None: ...

class CountResponse(_message.Message):
    __slots__ = ("count", "undecided")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    count: str
    undecided: str
    def __init__(self, count: _Optional[str] = ..., undecided: _Optional[str] = ...) -> None: ...

class SampleRequest(_message.Message):
    __slots__ = ("input", "lengths", "options", "count", "seed", "rejected", "next_symbols", "horizon")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    NEXT_SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    input: Input
    lengths: Lengths
    options: Options
    count: int
    seed: int
    rejected: float
    next_symbols: bool
    horizon: int
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., lengths: _Optional[_Union[Lengths, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., count: _Optional[int] = ..., seed: _Optional[int] = ..., rejected: _Optional[float] = ..., next_symbols: bool = ..., horizon: _Optional[int] = ...) -> None: ...

class SampledWord(_message.Message):
    __slots__ = ("word", "accepted", "next_symbols", "horizon")
    class Legal(_message.Message):
        __slots__ = ("symbols",)
        SYMBOLS_FIELD_NUMBER: _ClassVar[int]
        symbols: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, symbols: _Optional[_Iterable[str]] = ...) -> None: ...
    WORD_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    NEXT_SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    word: Word
    accepted: bool
    next_symbols: _containers.RepeatedCompositeFieldContainer[SampledWord.Legal]
    horizon: int
    def __init__(self, word: _Optional[_Union[Word, _Mapping]] = ..., accepted: bool = ..., next_symbols: _Optional[_Iterable[_Union[SampledWord.Legal, _Mapping]]] = ..., horizon: _Optional[int] = ...) -> None: ...

class SampleResponse(_message.Message):
    __slots__ = ("words", "undecided")
    WORDS_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedCompositeFieldContainer[SampledWord]
    undecided: str
    def __init__(self, words: _Optional[_Iterable[_Union[SampledWord, _Mapping]]] = ..., undecided: _Optional[str] = ...) -> None: ...

class SimplifyRequest(_message.Message):
    __slots__ = ("input", "options")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    input: Input
    options: Options
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ...) -> None: ...

class SimplifyResponse(_message.Message):
    __slots__ = ("text", "undecided", "notes")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    text: str
    undecided: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, text: _Optional[str] = ..., undecided: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class ErrorsRequest(_message.Message):
    __slots__ = ("left", "right", "options", "samples", "seed")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    left: Input
    right: Input
    options: Options
    samples: int
    seed: int
    def __init__(self, left: _Optional[_Union[Input, _Mapping]] = ..., right: _Optional[_Union[Input, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., samples: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class ErrorsResponse(_message.Message):
    __slots__ = ("lengths", "wrong_words", "question", "undecided")
    class Row(_message.Message):
        __slots__ = ("length", "words", "wrong_at_least", "wrong_at_most", "samples", "wrong_samples")
        LENGTH_FIELD_NUMBER: _ClassVar[int]
        WORDS_FIELD_NUMBER: _ClassVar[int]
        WRONG_AT_LEAST_FIELD_NUMBER: _ClassVar[int]
        WRONG_AT_MOST_FIELD_NUMBER: _ClassVar[int]
        SAMPLES_FIELD_NUMBER: _ClassVar[int]
        WRONG_SAMPLES_FIELD_NUMBER: _ClassVar[int]
        length: int
        words: str
        wrong_at_least: str
        wrong_at_most: str
        samples: int
        wrong_samples: int
        def __init__(self, length: _Optional[int] = ..., words: _Optional[str] = ..., wrong_at_least: _Optional[str] = ..., wrong_at_most: _Optional[str] = ..., samples: _Optional[int] = ..., wrong_samples: _Optional[int] = ...) -> None: ...
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    WRONG_WORDS_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    lengths: _containers.RepeatedCompositeFieldContainer[ErrorsResponse.Row]
    wrong_words: _containers.RepeatedCompositeFieldContainer[SampledWord]
    question: CheckResponse
    undecided: str
    def __init__(self, lengths: _Optional[_Iterable[_Union[ErrorsResponse.Row, _Mapping]]] = ..., wrong_words: _Optional[_Iterable[_Union[SampledWord, _Mapping]]] = ..., question: _Optional[_Union[CheckResponse, _Mapping]] = ..., undecided: _Optional[str] = ...) -> None: ...
