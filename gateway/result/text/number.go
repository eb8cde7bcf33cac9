package text

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Widen returns the double that Thrift Server sends for a float: the one that its text denotes.
// So 0.1 stays 0.1, and does not become 0.10000000149011612.
func Widen(f float32) float64 {
	if math.IsNaN(float64(f)) {
		return float64(f) // NaN, with Java's bits
	}
	// Two decimals of up to six digits never round to the same float. If one of them rounds to f,
	// it is f's text.
	if d := float64(f); math.Abs(d) >= 1e-3 && math.Abs(d) < 1e6 {
		scale := 1.0
		for math.Abs(d)*scale < 1e5 {
			scale *= 10
		}
		if short := math.RoundToEven(d*scale) / scale; float32(short) == f {
			return short
		}
	}
	var buf [32]byte
	wide, _ := strconv.ParseFloat(string(appendFloat(buf[:0], float64(f), 32)), 64) // reads Infinity too
	return wide
}

// appendFloat follows the specification of Java's Double.toString and Float.toString.
func appendFloat(dst []byte, f float64, size int) []byte {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs == 0 || abs >= 1e-3 && abs < 1e7:
		dst = strconv.AppendFloat(dst, f, 'f', -1, size)
		if f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buf [32]byte
	digits := strconv.AppendFloat(buf[:0], f, 'E', -1, size)
	if bytes.IndexByte(digits, '.') < 0 {
		digits = strconv.AppendFloat(buf[:0], f, 'E', 1, size) // Java prints two digits at least
	}
	e := bytes.IndexByte(digits, 'E') + 1
	dst = append(dst, digits[:e]...)
	if digits[e] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(digits[e+1:], "0")...)
}

// appendDecimal prints plain notation with exactly scale digits after the point.
func appendDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	if n.HighBits() < 0 {
		dst, n = append(dst, '-'), n.Negate()
	}
	start := len(dst)
	if high, low := uint64(n.HighBits()), n.LowBits(); high == 0 {
		dst = strconv.AppendUint(dst, low, 10)
	} else {
		upper, lower := bits.Div64(high, low, 1e19) // high is at most 2^63, so the quotient fits
		dst = appendPadded(strconv.AppendUint(dst, upper, 10), lower, 19)
	}
	for ; scale < 0 && n.Sign() != 0; scale++ {
		dst = append(dst, '0')
	}
	if scale <= 0 {
		return dst
	}
	dst = pad(dst, start, scale+1)
	point := len(dst) - scale
	dst = append(dst, 0)
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	return pad(strconv.AppendUint(dst, n, 10), len(dst), width)
}

// pad puts zeros before the digits in dst[start:] until there are width of them.
func pad(dst []byte, start, width int) []byte {
	zeros := width - (len(dst) - start)
	if zeros <= 0 {
		return dst
	}
	dst = append(dst, make([]byte, zeros)...)
	copy(dst[start+zeros:], dst[start:])
	for i := range zeros {
		dst[start+i] = '0'
	}
	return dst
}
