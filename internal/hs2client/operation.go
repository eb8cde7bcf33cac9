package hs2client

import (
	"cmp"
	"context"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// Operation is a statement or a metadata call. Cancel, Status and Logs may be called while another
// goroutine waits or fetches.
type Operation struct {
	Conn   *Conn
	Handle *tcli.OperationHandle
	batch  Batch
}

// Column describes a column of a result.
type Column struct {
	Name, Comment string
	Type          tcli.TypeID
	Qualifiers    map[string]int32 // precision, scale, characterMaximumLength
}

// Status polls once. The server may hold the call until there is news.
func (o *Operation) Status(ctx context.Context) (*tcli.OperationStatusResp, error) {
	return Call(ctx, o.Conn, tcli.GetOperationStatus, &tcli.OperationStatusReq{OperationHandle: o.Handle, GetProgressUpdate: true})
}

// Wait polls, as JDBC does, until there are rows to fetch. Any other end is an *Error.
func (o *Operation) Wait(ctx context.Context) error {
	for {
		status, err := Call(ctx, o.Conn, tcli.GetOperationStatus, &tcli.OperationStatusReq{OperationHandle: o.Handle})
		if err != nil {
			return err
		}
		switch state := status.GetOperationState(); state {
		case tcli.OperationState_FINISHED:
			return nil
		case tcli.OperationState_ERROR, tcli.OperationState_CANCELED, tcli.OperationState_CLOSED, tcli.OperationState_TIMEDOUT:
			return &Error{cmp.Or(status.GetErrorMessage(), "the statement is "+state.String()), status.GetSqlState(), state}
		default:
		}
	}
}

// Cancel asks the server to stop the operation.
func (o *Operation) Cancel(ctx context.Context) error {
	_, err := Call(ctx, o.Conn, tcli.CancelOperation, &tcli.OperationReq{OperationHandle: o.Handle})
	return err
}

// Close releases the operation on the server.
func (o *Operation) Close(ctx context.Context) error {
	_, err := Call(ctx, o.Conn, tcli.CloseOperation, &tcli.OperationReq{OperationHandle: o.Handle})
	return err
}

// Columns describes the result.
func (o *Operation) Columns(ctx context.Context) ([]Column, error) {
	response, err := Call(ctx, o.Conn, tcli.GetResultSetMetadata, &tcli.OperationReq{OperationHandle: o.Handle})
	if err != nil || response.Schema == nil {
		return nil, err
	}
	columns := make([]Column, len(response.Schema.Columns))
	for i, desc := range response.Schema.Columns {
		columns[i] = Column{Name: desc.ColumnName, Comment: desc.GetComment(), Qualifiers: map[string]int32{}}
		if types := desc.TypeDesc.Types; len(types) > 0 && types[0].PrimitiveEntry != nil {
			entry := types[0].PrimitiveEntry
			columns[i].Type = entry.Type
			for name, q := range cmp.Or(entry.TypeQualifiers, &tcli.Qualifiers{}).Qualifiers {
				columns[i].Qualifiers[name] = q.GetI32Value()
			}
		}
	}
	return columns, nil
}

// Next fetches the next rows. An empty batch is the end. The batch is valid until the next fetch.
func (o *Operation) Next(ctx context.Context) (*Batch, error) {
	return o.Fetch(ctx, tcli.Orientation_NEXT, cmp.Or(o.Conn.options.FetchSize, 1000))
}

// Fetch is Next in any direction and of any size.
func (o *Operation) Fetch(ctx context.Context, orientation tcli.Orientation, maxRows int) (*Batch, error) {
	return &o.batch, o.batch.fetch(ctx, o.Conn, &tcli.FetchReq{OperationHandle: o.Handle, Orientation: orientation, MaxRows: int64(maxRows)})
}

// Logs returns the lines of the operation's log that have not been fetched yet.
func (o *Operation) Logs(ctx context.Context) ([]string, error) {
	var lines []string
	var batch Batch
	for {
		err := batch.fetch(ctx, o.Conn, &tcli.FetchReq{OperationHandle: o.Handle, MaxRows: 1000, FetchType: tcli.FetchLog})
		if err != nil || batch.Len() == 0 {
			return lines, err
		}
		for i := range batch.Len() {
			lines = append(lines, string(batch.Vectors[0].Bytes(i)))
		}
	}
}

// Each waits for the operation, passes its batches to visit, and closes it.
func (o *Operation) Each(ctx context.Context, visit func(*Batch)) (err error) {
	defer func() { err = cmp.Or(err, o.Close(ctx)) }()
	if err := o.Wait(ctx); err != nil {
		return err
	}
	for {
		batch, err := o.Next(ctx)
		if err != nil || batch.Len() == 0 {
			return err
		}
		visit(batch)
	}
}

// Collect waits for the operation, returns its remaining rows, and closes it.
func (o *Operation) Collect(ctx context.Context) (rows [][]any, err error) {
	err = o.Each(ctx, func(b *Batch) { rows = append(rows, b.Rows()...) })
	return rows, err
}
