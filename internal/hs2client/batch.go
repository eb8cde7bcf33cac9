package hs2client

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// Batch is the answer to one fetch. Its vectors point into the bytes that the server sent.
type Batch struct {
	Offset  int64
	More    bool
	Vectors []Vector
	buf     []byte
}

// Vector is one column of a batch.
type Vector struct {
	kind   int16
	length int
	data   []byte
	ends   []int // of each string in data, where every string follows its four-byte length
	nulls  []byte
}

// widths are the sizes of the values in fixed-width vectors, by kind.
var widths = [...]int{
	tcli.BoolVector: 1, tcli.ByteVector: 1, tcli.I16Vector: 2, tcli.I32Vector: 4, tcli.I64Vector: 8, tcli.DoubleVector: 8,
	tcli.StringVector: 0, tcli.BinaryVector: 0,
}

// Len counts the batch's rows.
func (b *Batch) Len() int {
	if len(b.Vectors) == 0 {
		return 0
	}
	return b.Vectors[0].length
}

// Rows copies the batch out as values: nil, bool, int64 for every integer type, float64, string or
// []byte. Decimals, dates, timestamps and nested values are strings.
func (b *Batch) Rows() [][]any {
	width := len(b.Vectors)
	rows, values := make([][]any, b.Len()), make([]any, b.Len()*width)
	for i := range rows {
		rows[i] = values[i*width : (i+1)*width : (i+1)*width]
		for j := range b.Vectors {
			rows[i][j] = b.Vectors[j].Value(i)
		}
	}
	return rows
}

// Null reports whether row i is null. Servers may leave out the trailing zeros of the bitmap.
func (v *Vector) Null(i int) bool {
	return i/8 < len(v.nulls) && v.nulls[i/8]&(1<<(i%8)) != 0
}

// Bytes returns the value in row i as it was sent, without copying.
func (v *Vector) Bytes(i int) []byte {
	if width := widths[v.kind]; width > 0 {
		return v.data[i*width : (i+1)*width]
	}
	return v.data[v.ends[i]+4 : v.ends[i+1]]
}

// Value returns the value in row i, in one of the types of Batch.Rows.
func (v *Vector) Value(i int) any {
	if v.Null(i) {
		return nil
	}
	b := v.Bytes(i)
	switch v.kind {
	case tcli.BoolVector:
		return b[0] != 0
	case tcli.ByteVector:
		return int64(int8(b[0]))
	case tcli.I16Vector:
		return int64(int16(binary.BigEndian.Uint16(b)))
	case tcli.I32Vector:
		return int64(int32(binary.BigEndian.Uint32(b)))
	case tcli.I64Vector:
		return int64(binary.BigEndian.Uint64(b))
	case tcli.DoubleVector:
		return math.Float64frombits(binary.BigEndian.Uint64(b))
	case tcli.StringVector:
		return string(b)
	default:
		return bytes.Clone(b)
	}
}

func (b *Batch) fetch(ctx context.Context, c *Conn, request *tcli.FetchReq) error {
	b.Offset, b.More, b.Vectors = 0, false, b.Vectors[:0]
	response := &fetchResponse{FetchResp: tcli.FetchResp{Status: &tcli.Status{}}, batch: b, in: &c.in}
	return c.exchange(ctx, string(tcli.FetchResults), request, response, &b.buf)
}

// fetchResponse reads a FetchResp into a batch.
type fetchResponse struct {
	tcli.FetchResp
	batch *Batch
	in    *reply
}

func (r *fetchResponse) Read(ctx context.Context, p thrift.TProtocol) error {
	return tcli.ReadFields(ctx, p, func(id int16, kind thrift.TType) (err error) {
		switch id {
		case 1:
			return r.Status.Read(ctx, p)
		case 2:
			r.batch.More, err = p.ReadBool(ctx)
			return err
		case 3:
			return r.readRowSet(ctx, p)
		}
		return p.Skip(ctx, kind)
	})
}

func (r *fetchResponse) readRowSet(ctx context.Context, p thrift.TProtocol) error {
	b := r.batch
	return tcli.ReadFields(ctx, p, func(id int16, kind thrift.TType) (err error) {
		switch id {
		case 1:
			b.Offset, err = p.ReadI64(ctx)
			return err
		case 3:
			_, columns, err := p.ReadListBegin(ctx)
			for i := 0; err == nil && i < columns; i++ {
				b.Vectors = slices.Grow(b.Vectors, 1)[:i+1] // keeps the last batch's ends for reuse
				err = b.Vectors[i].read(ctx, p, r.in)
				if err == nil && b.Vectors[i].length != b.Len() {
					err = fmt.Errorf("column %d has %d rows and the first has %d", i, b.Vectors[i].length, b.Len())
				}
			}
			return err
		}
		return p.Skip(ctx, kind)
	})
}

func (v *Vector) read(ctx context.Context, p thrift.TProtocol, in *reply) error {
	*v = Vector{ends: v.ends[:0]}
	return tcli.ReadFields(ctx, p, func(vector int16, _ thrift.TType) error {
		if v.kind = vector; vector < tcli.BoolVector || vector > tcli.BinaryVector {
			return fmt.Errorf("unknown kind of column %d", vector)
		}
		return tcli.ReadFields(ctx, p, func(id int16, kind thrift.TType) (err error) {
			switch id {
			case 1:
				if _, v.length, err = p.ReadListBegin(ctx); err != nil {
					return err
				}
				return v.readValues(in)
			case 2:
				v.nulls, err = p.ReadBinary(ctx)
				return err
			}
			return p.Skip(ctx, kind)
		})
	})
}

func (v *Vector) readValues(in *reply) (err error) {
	size := v.length * widths[v.kind]
	if size == 0 {
		v.ends = append(v.ends, 0)
		for range v.length {
			if len(in.buf)-in.at < size+4 {
				if err := in.need(size + 4); err != nil {
					return err
				}
			}
			size += 4 + int(binary.BigEndian.Uint32(in.buf[in.at+size:]))
			v.ends = append(v.ends, size)
		}
	}
	v.data, err = in.next(size)
	return err
}
