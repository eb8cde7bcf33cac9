// Package tcli is the wire format of HiveServer2's TCLIService: its structures, its methods and the
// envelope of a message. It knows nothing of transports or of what a call does.
package tcli

//go:generate thrift --gen go -out .. tcli.thrift
//go:generate rm GoUnusedProtection__.go tcli-consts.go
//go:generate gofmt -w tcli.go

// Method is the name of a call, tied to the types of its request and response.
type Method[Req, Resp any] string

// The methods of TCLIService, less those for delegation tokens and file transfer.
const (
	OpenSession          Method[OpenSessionReq, OpenSessionResp]         = "OpenSession"
	CloseSession         Method[SessionReq, StatusResp]                  = "CloseSession"
	GetInfo              Method[GetInfoReq, GetInfoResp]                 = "GetInfo"
	SetClientInfo        Method[SessionReq, StatusResp]                  = "SetClientInfo"
	ExecuteStatement     Method[ExecuteReq, OperationResp]               = "ExecuteStatement"
	GetTypeInfo          Method[SessionReq, OperationResp]               = "GetTypeInfo"
	GetCatalogs          Method[SessionReq, OperationResp]               = "GetCatalogs"
	GetSchemas           Method[GetSchemasReq, OperationResp]            = "GetSchemas"
	GetTables            Method[GetTablesReq, OperationResp]             = "GetTables"
	GetTableTypes        Method[SessionReq, OperationResp]               = "GetTableTypes"
	GetColumns           Method[GetColumnsReq, OperationResp]            = "GetColumns"
	GetFunctions         Method[GetFunctionsReq, OperationResp]          = "GetFunctions"
	GetPrimaryKeys       Method[SessionReq, OperationResp]               = "GetPrimaryKeys"
	GetCrossReference    Method[SessionReq, OperationResp]               = "GetCrossReference"
	GetOperationStatus   Method[OperationStatusReq, OperationStatusResp] = "GetOperationStatus"
	CancelOperation      Method[OperationReq, StatusResp]                = "CancelOperation"
	CloseOperation       Method[OperationReq, StatusResp]                = "CloseOperation"
	GetResultSetMetadata Method[OperationReq, SchemaResp]                = "GetResultSetMetadata"
	FetchResults         Method[FetchReq, FetchResp]                     = "FetchResults"
	GetQueryID           Method[OperationReq, QueryIDResp]               = "GetQueryId"
)

// The values of FetchReq.FetchType.
const (
	FetchRows int16 = 0
	FetchLog  int16 = 1
)

// The field numbers of Column's vectors.
const (
	BoolVector int16 = iota + 1
	ByteVector
	I16Vector
	I32Vector
	I64Vector
	DoubleVector
	StringVector
	BinaryVector
)
