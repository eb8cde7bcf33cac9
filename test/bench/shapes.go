package main

import (
	"fmt"
	"regexp"
	"strings"
)

// A shape is a kind of result, made from the column id.
type shape struct {
	name, columns string
	share         int // its large result has this many times fewer rows than -rows
}

var mixed = shape{"8 mixed columns", `id, CAST(id % 1000 AS INT) AS bucket, id * 0.37D AS score, id % 3 = 0 AS flag,
	concat('customer-', id % 100003) AS name, CAST(id % 1000000 / 100 AS DECIMAL(12,2)) AS amount,
	date_add(DATE'2020-01-01', CAST(id % 2000 AS INT)) AS day,
	IF(id % 10 = 0, NULL, timestamp_millis(1600000000000 + id * 1237)) AS at`, 1}

var otherShapes = []shape{
	{"200 columns", repeated(100, "id + N, concat('v', id % N)"), 50},
	{"10 kB strings", "id, repeat(md5(string(id)), 320)", 200},
	{"arrays, maps and structs", `array(id, id + 1, NULL, id * 7), map('k', id * 0.5D, concat('é', id % 9), 1D),
		named_struct('id', id, 'tags', array('a', string(id)), 'at', named_struct('day', date_from_unix_date(int(id % 9000))))`, 20},
	{"decimals", repeated(3, "CAST(id AS DECIMAL(20,0)) * N.123456789012, CAST(id * N AS DECIMAL(18,4))"), 10},
	{"timestamps", repeated(3, "timestamp_micros(id * N234567891), CAST(timestamp_seconds(id * N) AS TIMESTAMP_NTZ)"), 10},
	{"mostly nulls", repeated(10, "IF(id % 20 = N, id, NULL), IF(id % 50 = N, string(id), NULL)"), 4},
	{"intervals", "make_dt_interval(0, 0, 0, id), make_ym_interval(0, int(id % 99))", 20},
}

func (s shape) query(rows int) string {
	return fmt.Sprintf("SELECT %s FROM range(0, %d, 1, %d)", s.columns, rows, min(8, rows/1000+1))
}

var counter = regexp.MustCompile(`\bN(\d*)\b`)

// repeated writes columns several times, with N counting from 1.
func repeated(times int, columns string) string {
	all := make([]string, times)
	for i := range all {
		all[i] = counter.ReplaceAllString(columns, fmt.Sprint(i+1, "${1}"))
	}
	return strings.Join(all, ", ")
}
