package text

import (
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

const secondsPerDay = 24 * 60 * 60

// appendDate prints a day of the proleptic Gregorian calendar. A year outside 0 to 9999 has a sign.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	switch {
	case year < 0:
		dst = appendPadded(append(dst, '-'), uint64(-year), 4)
	case year > 9999:
		dst = appendPadded(append(dst, '+'), uint64(year), 4)
	default:
		dst = appendPair(appendPair(dst, uint32(year/100)), uint32(year%100))
	}
	dst = appendPair(append(dst, '-'), uint32(month))
	return appendPair(append(dst, '-'), uint32(day))
}

// appendTimestamp prints local time, with a fraction that has no trailing zeros.
func appendTimestamp(dst []byte, micros int64, zone *result.Zone) []byte {
	unix, fraction := floorDiv(micros, 1e6)
	days, second := floorDiv(unix+zone.Offset(unix), secondsPerDay)
	dst = appendPair(append(appendDate(dst, days), ' '), second/3600)
	dst = appendPair(append(dst, ':'), second/60%60)
	dst = appendPair(append(dst, ':'), second%60)
	if fraction == 0 {
		return dst
	}
	dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/1e4), fraction/100%100), fraction%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func floorDiv(n, by int64) (quotient int64, remainder uint32) {
	q, r := n/by, n%by
	if r < 0 {
		q, r = q-1, r+by
	}
	return q, uint32(r)
}

func appendPair(dst []byte, n uint32) []byte {
	return append(dst, byte('0'+n/10), byte('0'+n%10))
}
