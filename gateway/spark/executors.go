package spark

import "context"

// SuppliedMaster is the spark.master of a driver whose executors a gateway starts and stops.
// spark-submit takes no name that it does not know the beginning of.
const SuppliedMaster = "spark-kitsune"

// ExecutorTimeout is the setting for how long such a driver lets jobs wait with no executor at all.
const ExecutorTimeout = "spark.kitsune.executors.timeout"

// Demand is the executors that a driver wants.
type Demand struct {
	// Yours is false while another gateway node supplies them. The rest is then empty.
	Yours bool `json:"yours"`
	// IDs are those that should exist, in order. The driver never uses one twice.
	IDs []int `json:"ids"`
	// Starting says that some of them have yet to reach the driver.
	Starting bool `json:"starting"`
}

// Supply is what became of a Demand.
type Supply struct {
	Node string `json:"node"`
	// Ended are the executors that will never serve. The driver asks for others in their place.
	Ended []int `json:"ended"`
	// Trouble says why one ended or cannot start, for statements that have none to run on.
	Trouble string `json:"trouble"`
}

func (c *client) Executors(ctx context.Context, s Supply) (d Demand, err error) {
	err = c.call(ctx, "Executors", s, &d)
	return d, err
}
