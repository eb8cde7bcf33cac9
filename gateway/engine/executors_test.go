package engine

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

type scriptedDriver struct {
	demand spark.Demand
	heard  []spark.Supply
}

func (d *scriptedDriver) Executors(_ context.Context, s spark.Supply) (spark.Demand, error) {
	d.heard = append(d.heard, s)
	return d.demand, nil
}

func TestASatisfiedDriverCostsTheClusterOneLookAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver, looks := &scriptedDriver{demand: spark.Demand{Yours: true, IDs: []int{1, 2}}}, 0
		s := supplier{agent: driver, set: func(context.Context, []int) spark.Supply {
			looks++
			return spark.Supply{}
		}}
		for start := time.Now(); time.Since(start) < 150*time.Second; {
			time.Sleep(s.round(t.Context()))
		}
		assert.Equal(t, 3, looks)

		driver.demand.IDs = []int{2}
		s.round(t.Context())
		assert.Equal(t, 4, looks, "a change is met at once")

		driver.demand = spark.Demand{}
		s.round(t.Context())
		assert.Equal(t, 4, looks, "another node's executors are left alone")
	})
}

func TestExecutorsThatKeepFailingAreStartedEverMoreSlowly(t *testing.T) {
	driver := &scriptedDriver{demand: spark.Demand{Yours: true, IDs: []int{1}, Starting: true}}
	s := supplier{node: "n", agent: driver, warn: func(string) {}, set: func(_ context.Context, ids []int) spark.Supply {
		return spark.Supply{Ended: ids, Trouble: "it crashed"}
	}}
	var pauses []float64
	for range 7 {
		s.round(t.Context())
		pauses = append(pauses, s.round(t.Context()).Seconds())
	}
	assert.Equal(t, []float64{1, 2, 4, 8, 16, 30, 30}, pauses)
	assert.Equal(t, spark.Supply{Node: "n", Ended: []int{1}, Trouble: "it crashed"}, driver.heard[1])
}
