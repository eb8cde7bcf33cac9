package main

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

// answer sums up the rows that a server gave, in whatever order. Every run counts them. Only one
// hashes their values, since that would add the same cost to both sides of each ratio.
type answer struct {
	hashed bool
	rows   int
	sum    uint64
}

var seed = maphash.MakeSeed()

// read fetches an operation's rows, and returns when the first of them came. Only the listed columns
// are compared, or all of them if none is listed.
func (a *answer) read(ctx context.Context, op *hs2client.Operation, columns ...int) (first time.Time, err error) {
	err = op.Each(ctx, func(batch *hs2client.Batch) {
		if first.IsZero() {
			first = time.Now()
		}
		a.rows += batch.Len()
		if !a.hashed {
			return
		}
		vectors := batch.Vectors
		if len(columns) > 0 {
			vectors = nil
			for _, n := range columns {
				vectors = append(vectors, batch.Vectors[n])
			}
		}
		var row []byte
		for i := range batch.Len() {
			row = row[:0]
			for n := range vectors {
				if v := &vectors[n]; v.Null(i) {
					row = append(row, 0)
				} else {
					row = append(binary.AppendUvarint(row, uint64(len(v.Bytes(i))+1)), v.Bytes(i)...)
				}
			}
			a.sum += maphash.Bytes(seed, row)
		}
	})
	return first, err
}

// query runs a statement as JDBC does: execute, poll, describe, fetch to the end, close.
func (a *answer) query(ctx context.Context, s *hs2client.Session, sql string) (first time.Time, err error) {
	op, err := s.Start(ctx, sql)
	if err == nil {
		err = op.Wait(ctx)
	}
	if err == nil {
		_, err = op.Columns(ctx)
	}
	if err != nil {
		return first, err
	}
	return a.read(ctx, op)
}
