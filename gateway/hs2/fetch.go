package hs2

import (
	"context"
	"fmt"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/rowset"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// maxPageBytes bounds the Arrow data behind one reply. A single row may pass it.
const maxPageBytes = 4 << 20

var orientations = map[tcli.Orientation]session.Orientation{
	tcli.Orientation_NEXT:  session.Next,
	tcli.Orientation_FIRST: session.First,
	tcli.Orientation_PRIOR: session.Prior,
}

// noResult stands in, as in Thrift Server, for the columns of a statement that has none.
var noResult = &result.Schema{Columns: []result.Column{{Name: "Result", Type: result.Type{Kind: result.String}}}}

func schemaOf(ctx context.Context, op *session.Operation) (*result.Schema, error) {
	schema, err := op.Schema(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(schema.Columns) == 0:
		return noResult, nil
	case wantsTableNames(op) && len(schema.Columns) > tableNameColumn:
		return tableNamesSchema, nil
	}
	return schema, nil
}

func (c *conn) resultSchema(ctx context.Context, request *tcli.OperationReq) *tcli.SchemaResp {
	var schema *result.Schema
	op, cl, err := c.operation(request.OperationHandle)
	if err == nil {
		schema, err = schemaOf(ctx, op)
	}
	response := &tcli.SchemaResp{Status: statusOf(err)}
	if err != nil {
		return response
	}
	response.Schema = rowset.Describe(schema, !cl.dated() && !isArrow(op))
	if isArrow(op) {
		response.Status.InfoMessages = rowset.ArrowHints
	}
	return response
}

func (c *conn) fetch(ctx context.Context, request *tcli.FetchReq, h tcli.Header, reply []byte) []byte {
	answered, err := c.appendPage(ctx, request, h, reply)
	if err != nil {
		return c.codec.AppendReply(reply, h, &tcli.FetchResp{Status: statusOf(err)})
	}
	return answered
}

func (c *conn) appendPage(ctx context.Context, request *tcli.FetchReq, h tcli.Header, reply []byte) ([]byte, error) {
	op, _, err := c.operation(request.OperationHandle)
	if err != nil {
		return nil, err
	}
	maxRows := int(min(request.MaxRows, maxPageBytes))
	if maxRows <= 0 {
		maxRows = defaultFetchSize
	}
	if request.FetchType == tcli.FetchLog {
		lines := op.Logs(request.Orientation == tcli.Orientation_FIRST, maxRows)
		return append(rowset.AppendLines(c.codec.StartRows(reply, h, len(lines) == maxRows), lines), tcli.EndRows...), nil
	}
	orientation, ok := orientations[request.Orientation]
	if !ok {
		return nil, &result.Error{SQLState: "HY106", Message: fmt.Sprintf("fetch orientation %d is not supported: use FETCH_NEXT, FETCH_FIRST or FETCH_PRIOR", request.Orientation)}
	}
	schema, err := schemaOf(ctx, op)
	if err != nil {
		return nil, err
	}
	// A VOID column takes no room in Arrow, but four bytes a row in the reply.
	maxRows = max(1, min(maxRows, maxPageBytes/(4*len(schema.Columns))))
	page, err := op.Fetch(ctx, orientation, maxRows, maxPageBytes)
	if err != nil {
		return nil, err
	}
	switch schema {
	case noResult:
		page = result.Page{}
	case tableNamesSchema:
		page = onlyTableNames(page)
	}
	encode := rowset.Append
	if isArrow(op) {
		encode = rowset.AppendArrow
	}
	if reply, err = encode(c.codec.StartRows(reply, h, page.More), schema, page); err != nil {
		op.Cancel() // the cursor has moved past these rows, so a later fetch must not succeed
		return nil, err
	}
	return append(reply, tcli.EndRows...), nil
}
