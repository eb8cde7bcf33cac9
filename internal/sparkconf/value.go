package sparkconf

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// MaxValueLength bounds the value of a setting or variable.
const MaxValueLength = 64 << 10

// measure says how the values of a setting read.
type measure struct {
	kind measureKind
	bare int64 // bytes or nanoseconds that a number without a unit counts; 0 if unknown
}

type measureKind int

const (
	number measureKind = iota
	size
	duration
)

var (
	mebibytes = measure{size, units.MiB}
	kibibytes = measure{size, units.KiB}
	bytes     = measure{size, 1}
	seconds   = measure{duration, int64(time.Second)}
)

var measures = map[string]measure{
	DriverMemory: mebibytes, "spark.driver.memoryOverhead": mebibytes, "spark.driver.minMemoryOverhead": mebibytes,
	ExecutorMemory: mebibytes, "spark.executor.memoryOverhead": mebibytes, "spark.executor.minMemoryOverhead": mebibytes,
	"spark.executor.pyspark.memory": mebibytes, "spark.yarn.am.memory": mebibytes, "spark.yarn.am.memoryOverhead": mebibytes,
	"spark.kryoserializer.buffer.max": mebibytes, "spark.reducer.maxSizeInFlight": mebibytes,
	"spark.sql.planner.pythonExecution.memory": mebibytes,

	"spark.kryoserializer.buffer": kibibytes, "spark.shuffle.file.buffer": kibibytes, "spark.broadcast.blockSize": kibibytes,

	"spark.driver.maxResultSize": bytes, "spark.memory.offHeap.size": bytes,
	"spark.sql.autoBroadcastJoinThreshold": bytes, "spark.sql.adaptive.autoBroadcastJoinThreshold": bytes,
	"spark.sql.adaptive.advisoryPartitionSizeInBytes": bytes, "spark.sql.files.maxPartitionBytes": bytes,

	"spark.sql.broadcastTimeout": seconds, "spark.network.timeout": seconds,
	"spark.dynamicAllocation.executorIdleTimeout": seconds,
}

var (
	numeral       = regexp.MustCompile(`^[+-]?\d{1,30}(\.\d{1,30})?$`)
	sparkSpelling = regexp.MustCompile(`(?i)^\d+([kmgtp]b?|b|us|ms|s|min|h|d)$`)
	timeWords     = wordSet(`timeout interval delay wait ttl time duration period`)
)

// measureOf goes by what is known of the key, and else by the bounds. 10m is minutes if the key
// speaks of time or the other bound is a duration.
func measureOf(key string, bounds ...string) measure {
	if m, ok := measures[key]; ok {
		return m
	}
	var m measure
	for _, bound := range bounds {
		if bound == "" || numeral.MatchString(bound) {
			continue
		}
		_, sizeErr := units.ParseSize(bound)
		if _, err := units.ParseDuration(bound); err == nil && (sizeErr != nil || hasWord(key, timeWords)) {
			return measure{kind: duration}
		}
		m = measure{kind: size}
		if namespace(key) == "sql" {
			m = bytes
		}
	}
	return m
}

// read returns the amount that s stands for, and a spelling of it that Spark accepts.
func (m measure) read(s string) (*big.Rat, string, error) {
	if numeral.MatchString(s) {
		n, _ := new(big.Rat).SetString(s)
		switch {
		case m.bare != 0:
			n.Mul(n, big.NewRat(m.bare, 1))
		case m.kind != number && n.Sign() > 0:
			return nil, "", fmt.Errorf("%s needs a unit", s)
		}
		return n, s, nil
	}
	var (
		n       int64
		spelled string
		err     error
	)
	switch m.kind {
	case number:
		err = fmt.Errorf("%.80q is not a number", s)
	case size:
		n, err = units.ParseSize(s)
		spelled = units.Size(n).String()
	case duration:
		var d time.Duration
		d, err = units.ParseDuration(s)
		n, spelled = int64(d), strconv.FormatInt(d.Milliseconds(), 10)+"ms"
	}
	if sparkSpelling.MatchString(s) {
		spelled = s
	}
	return big.NewRat(n, 1), spelled, err
}

// Normal returns one spelling for all equal values of a key that is known to hold a size, so that
// 4g and 4096m launch the same engine. Other values come back unchanged.
func Normal(key, value string) string {
	m := measures[key]
	if m.kind != size {
		return value
	}
	n, err := units.ParseSizeIn(value, m.bare)
	if err != nil {
		return value
	}
	return units.Size(n - n%m.bare).String()
}

// Range bounds a number, a size or a duration. An empty bound is open.
type Range struct{ Min, Max string }

// Check reports whether the bounds make sense for a key.
func (r Range) Check(key string) error {
	_, low, high, err := r.read(key)
	if err == nil && low != nil && high != nil && low.Cmp(high) > 0 {
		return fmt.Errorf("min %s is above max %s", r.Min, r.Max)
	}
	return err
}

func (r Range) read(key string) (m measure, low, high *big.Rat, err error) {
	m = measureOf(key, r.Min, r.Max)
	var lowErr, highErr error
	if r.Min != "" {
		low, _, lowErr = m.read(r.Min)
	}
	if r.Max != "" {
		high, _, highErr = m.read(r.Max)
	}
	return m, low, high, errors.Join(lowErr, highErr)
}

// Admit checks a value, which it reads in the unit that Spark would, and returns it in a spelling
// that Spark accepts.
func (r Range) Admit(key, value string) (string, error) {
	m, low, high, err := r.read(key)
	if err != nil {
		return "", err
	}
	n, spelled, err := m.read(value)
	switch {
	case err != nil:
		return "", err
	case low != nil && n.Cmp(low) < 0:
		return "", fmt.Errorf("%s is below the minimum of %s", value, r.Min)
	case high != nil && n.Cmp(high) > 0:
		return "", fmt.Errorf("%s is above the maximum of %s", value, r.Max)
	}
	return spelled, nil
}

// CheckValue refuses text that no rule can vouch for. Spark expands ${...} when it reads a value,
// which is after the check and with the engine's own settings and environment in reach.
func CheckValue(value string) error {
	switch {
	case len(value) > MaxValueLength:
		return fmt.Errorf("the value is longer than %d bytes", MaxValueLength)
	case strings.Contains(value, "${"):
		return errors.New("the value holds a ${...} reference; write it out")
	case strings.ContainsAny(value, "\x00\r\n"):
		return errors.New("the value holds a line break or a NUL")
	}
	return nil
}
