package hs2

import (
	"context"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/metadata"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

func (c *conn) getTypeInfo(_ context.Context, request *tcli.SessionReq) *tcli.OperationResp {
	return c.constant(request, tcli.OperationType_GET_TYPE_INFO, metadata.TypeInfo())
}

func (c *conn) getTableTypes(_ context.Context, request *tcli.SessionReq) *tcli.OperationResp {
	return c.constant(request, tcli.OperationType_GET_TABLE_TYPES, metadata.TableTypes())
}

// The protocol has no operation type for keys, and Hive gives both calls that of GetFunctions.
func (c *conn) getPrimaryKeys(_ context.Context, request *tcli.SessionReq) *tcli.OperationResp {
	return c.constant(request, tcli.OperationType_GET_FUNCTIONS, metadata.PrimaryKeys())
}

func (c *conn) getCrossReference(_ context.Context, request *tcli.SessionReq) *tcli.OperationResp {
	return c.constant(request, tcli.OperationType_GET_FUNCTIONS, metadata.CrossReference())
}

func (c *conn) getCatalogs(ctx context.Context, request *tcli.SessionReq) *tcli.OperationResp {
	return c.list(ctx, request.SessionHandle, tcli.OperationType_GET_CATALOGS, metadata.Catalogs())
}

func (c *conn) getSchemas(ctx context.Context, r *tcli.GetSchemasReq) *tcli.OperationResp {
	return c.list(ctx, r.SessionHandle, tcli.OperationType_GET_SCHEMAS, metadata.Schemas(r.GetCatalogName(), r.GetSchemaName()))
}

func (c *conn) getTables(ctx context.Context, r *tcli.GetTablesReq) *tcli.OperationResp {
	return c.list(ctx, r.SessionHandle, tcli.OperationType_GET_TABLES, metadata.Tables(r.GetCatalogName(), r.GetSchemaName(), r.TableName, r.TableTypes))
}

func (c *conn) getColumns(ctx context.Context, r *tcli.GetColumnsReq) *tcli.OperationResp {
	return c.list(ctx, r.SessionHandle, tcli.OperationType_GET_COLUMNS, metadata.Columns(r.GetCatalogName(), r.GetSchemaName(), r.TableName, r.ColumnName))
}

func (c *conn) getFunctions(ctx context.Context, r *tcli.GetFunctionsReq) *tcli.OperationResp {
	return c.list(ctx, r.SessionHandle, tcli.OperationType_GET_FUNCTIONS, metadata.Functions(r.GetCatalogName(), r.GetSchemaName(), r.FunctionName))
}

func (c *conn) constant(request *tcli.SessionReq, kind tcli.OperationType, table *metadata.Table) *tcli.OperationResp {
	return c.start(request.SessionHandle, kind, func(cl *client) (*session.Operation, error) {
		return cl.Constant(table.Finish())
	})
}

// list answers from one call to the engine. It reads the whole answer first, so that a failing
// catalog gives an error and never a shorter list.
func (c *conn) list(ctx context.Context, h *tcli.SessionHandle, kind tcli.OperationType, listing metadata.Listing) *tcli.OperationResp {
	return c.start(h, kind, func(cl *client) (*session.Operation, error) {
		op, err := cl.Execute(ctx, session.Statement{Call: listing.Call, Args: listing.Filter})
		if err != nil {
			return nil, err
		}
		defer op.Close()
		for more := true; more; {
			page, err := op.Fetch(ctx, session.Next, defaultFetchSize, maxPageBytes)
			if err != nil {
				return nil, err
			}
			for _, batch := range page.Batches {
				if err := listing.Read(batch); err != nil {
					return nil, err
				}
			}
			more = page.More
		}
		return cl.Constant(listing.Table.Finish())
	})
}
