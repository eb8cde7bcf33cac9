// Package units reads durations and sizes in the spellings that Go, Spark and Kyuubi users type.
// It knows nothing of what they measure.
package units

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var (
	isoDuration  = regexp.MustCompile(`^p(?:([\d.]+w))?([\d.]+d)?(?:t((?:[\d.]+[hms])+))?$`)
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-zµ]+) *`)

	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
		"w": 7 * 24 * time.Hour,
	}
)

// ParseDuration reads 90m, 1h30m, 2d, 30min and ISO 8601's PT30M, in either case. Only 0 may go
// without a unit, and no duration is negative.
func ParseDuration(s string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(s))
	if rest == "0" {
		return 0, nil
	}
	if iso := isoDuration.FindStringSubmatch(rest); iso != nil {
		rest = iso[1] + iso[2] + iso[3]
	}
	var total int64
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || durationUnits[term[2]] == 0 {
			return 0, fmt.Errorf("%q is not a duration: write a number and a unit, as in 90s, 30m, 1h30m, 2d or PT30M", s)
		}
		n, ok := scale(term[1], int64(durationUnits[term[2]]))
		if !ok || n > math.MaxInt64-total {
			return 0, fmt.Errorf("%q is too long: a duration is at most 292 years", s)
		}
		total += n
		if rest = rest[len(term[0]):]; rest == "" {
			return time.Duration(total), nil
		}
	}
}

// scale multiplies a decimal numeral exactly and rounds down. It reports whether the result fits.
func scale(numeral string, unit int64) (int64, bool) {
	const maxDigits = 40
	if len(numeral) > maxDigits {
		return 0, false
	}
	r, ok := new(big.Rat).SetString(numeral)
	if !ok {
		return 0, false
	}
	n := new(big.Int).Mul(r.Num(), big.NewInt(unit))
	n.Quo(n, r.Denom())
	return n.Int64(), n.IsInt64()
}

// Duration is a time.Duration that configuration files spell as ParseDuration reads it.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

func (d Duration) String() string { return time.Duration(d).String() }
