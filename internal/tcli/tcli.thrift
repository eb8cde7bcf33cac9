// The parts of the HiveServer2 protocol that Kitsune uses. Field numbers, types and names are the
// protocol's. Structure names never travel, so calls of the same shape share one structure.

namespace go tcli

enum Protocol { V6 = 5, V7 = 6, V8 = 7, V9 = 8, V10 = 9 }

enum StatusCode { SUCCESS = 0, SUCCESS_WITH_INFO = 1, ERROR = 3 }

enum OperationState { RUNNING = 1, FINISHED = 2, CANCELED = 3, CLOSED = 4, ERROR = 5, TIMEDOUT = 8 }

enum OperationType {
  EXECUTE_STATEMENT = 0, GET_TYPE_INFO = 1, GET_CATALOGS = 2, GET_SCHEMAS = 3, GET_TABLES = 4,
  GET_TABLE_TYPES = 5, GET_COLUMNS = 6, GET_FUNCTIONS = 7, UNKNOWN = 8
}

enum Orientation { NEXT = 0, PRIOR = 1, FIRST = 4 }

enum JobStatus { IN_PROGRESS = 0, COMPLETE = 1, NOT_AVAILABLE = 2 }

enum TypeID {
  BOOLEAN = 0, TINYINT = 1, SMALLINT = 2, INT = 3, BIGINT = 4, FLOAT = 5, DOUBLE = 6, STRING = 7,
  TIMESTAMP = 8, BINARY = 9, ARRAY = 10, MAP = 11, STRUCT = 12, DECIMAL = 15, NULL = 16, DATE = 17,
  VARCHAR = 18, CHAR = 19, INTERVAL_YEAR_MONTH = 20, INTERVAL_DAY_TIME = 21
}

enum InfoType {
  SERVER_NAME = 13, SEARCH_PATTERN_ESCAPE = 14, DBMS_NAME = 17, DBMS_VER = 18,
  IDENTIFIER_QUOTE_CHAR = 29, MAX_COLUMN_NAME_LEN = 30, MAX_SCHEMA_NAME_LEN = 32,
  MAX_CATALOG_NAME_LEN = 34, MAX_TABLE_NAME_LEN = 35, USER_NAME = 47, MAX_STATEMENT_LEN = 105,
  ODBC_KEYWORDS = 10006
}

struct Status {
  1: required StatusCode statusCode
  2: optional list<string> infoMessages
  3: optional string sqlState
  4: optional i32 errorCode
  5: optional string errorMessage
}

struct Identifier {
  1: required binary guid
  2: required binary secret
}

struct SessionHandle {
  1: required Identifier sessionId
}

struct OperationHandle {
  1: required Identifier operationId
  2: required OperationType operationType
  3: required bool hasResultSet
}

// Result schemas

struct Qualifier {
  1: optional i32 i32Value
}

struct Qualifiers {
  1: required map<string, Qualifier> qualifiers
}

struct PrimitiveType {
  1: required TypeID type
  2: optional Qualifiers typeQualifiers
}

struct TypeEntry {
  1: optional PrimitiveType primitiveEntry
}

struct TypeDesc {
  1: required list<TypeEntry> types
}

struct ColumnDesc {
  1: required string columnName
  2: required TypeDesc typeDesc
  3: required i32 position
  4: optional string comment
}

struct TableSchema {
  1: required list<ColumnDesc> columns
}

// Row sets. The gateway and its client handle these bytes directly, since generated code costs a
// call for each value. The definitions are what their tests compare them with.

struct BoolColumn   { 1: required list<bool> values,   2: required binary nulls }
struct ByteColumn   { 1: required list<i8> values,     2: required binary nulls }
struct I16Column    { 1: required list<i16> values,    2: required binary nulls }
struct I32Column    { 1: required list<i32> values,    2: required binary nulls }
struct I64Column    { 1: required list<i64> values,    2: required binary nulls }
struct DoubleColumn { 1: required list<double> values, 2: required binary nulls }
struct StringColumn { 1: required list<string> values, 2: required binary nulls }
struct BinaryColumn { 1: required list<binary> values, 2: required binary nulls }

struct Column {
  1: optional BoolColumn boolVal
  2: optional ByteColumn byteVal
  3: optional I16Column i16Val
  4: optional I32Column i32Val
  5: optional I64Column i64Val
  6: optional DoubleColumn doubleVal
  7: optional StringColumn stringVal
  8: optional BinaryColumn binaryVal
}

// Rows were replaced by columns in V6. The list is still required, and is always empty.
struct Row {}

struct RowSet {
  1: required i64 startRowOffset
  2: required list<Row> rows
  3: optional list<Column> columns
}

// Requests

struct OpenSessionReq {
  1: required Protocol client_protocol
  2: optional string username
  4: optional map<string, string> configuration
}

struct SessionReq {
  1: required SessionHandle sessionHandle
}

struct GetInfoReq {
  1: required SessionHandle sessionHandle
  2: required InfoType infoType
}

struct ExecuteReq {
  1: required SessionHandle sessionHandle
  2: required string statement
  3: optional map<string, string> confOverlay
  4: optional bool runAsync = false
  5: optional i64 queryTimeout = 0
}

struct GetSchemasReq {
  1: required SessionHandle sessionHandle
  2: optional string catalogName
  3: optional string schemaName
}

struct GetTablesReq {
  1: required SessionHandle sessionHandle
  2: optional string catalogName
  3: optional string schemaName
  4: optional string tableName
  5: optional list<string> tableTypes
}

struct GetColumnsReq {
  1: required SessionHandle sessionHandle
  2: optional string catalogName
  3: optional string schemaName
  4: optional string tableName
  5: optional string columnName
}

// The protocol requires functionName, but JDBC's null pattern leaves it out.
struct GetFunctionsReq {
  1: required SessionHandle sessionHandle
  2: optional string catalogName
  3: optional string schemaName
  4: optional string functionName
}

struct OperationReq {
  1: required OperationHandle operationHandle
}

struct OperationStatusReq {
  1: required OperationHandle operationHandle
  2: optional bool getProgressUpdate = false
}

struct FetchReq {
  1: required OperationHandle operationHandle
  2: required Orientation orientation
  3: required i64 maxRows
  4: optional i16 fetchType = 0
}

// Responses

struct StatusResp {
  1: required Status status
}

struct OpenSessionResp {
  1: required Status status
  2: required Protocol serverProtocolVersion
  3: optional SessionHandle sessionHandle
  4: optional map<string, string> configuration
}

struct InfoValue {
  1: optional string stringValue
  6: optional i64 lenValue
}

struct GetInfoResp {
  1: required Status status
  2: required InfoValue infoValue
}

struct OperationResp {
  1: required Status status
  2: optional OperationHandle operationHandle
}

struct Progress {
  1: required list<string> headerNames
  2: required list<list<string>> rows
  3: required double progressedPercentage
  4: required JobStatus status
  5: required string footerSummary
  6: required i64 startTime
}

struct OperationStatusResp {
  1: required Status status
  2: optional OperationState operationState
  3: optional string sqlState
  4: optional i32 errorCode
  5: optional string errorMessage
  7: optional i64 operationStarted
  8: optional i64 operationCompleted
  9: optional bool hasResultSet
  10: optional Progress progressUpdateResponse
}

struct SchemaResp {
  1: required Status status
  2: optional TableSchema schema
}

struct FetchResp {
  1: required Status status
  2: optional bool hasMoreRows
  3: optional RowSet results
}

struct QueryIDResp {
  1: required string queryId
}
