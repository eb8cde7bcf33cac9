package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// size is what a driver or an executor needs.
type size struct {
	cores       int
	heap, total int64 // bytes
}

// sizeOf adds to the heap what Spark's own cluster managers would. Its errors quote no value,
// which may be a secret's.
func sizeOf(conf map[string]string, role string) (size, error) {
	var problems error
	read := func(key, fallback string, bare int64) int64 {
		n, err := units.ParseSizeIn(cmp.Or(conf[key], fallback), bare)
		if err != nil || n < 0 {
			problems = errors.Join(problems, fmt.Errorf("%s is not a size, such as 512m", key))
		}
		return n
	}
	prefix := "spark." + role + "."
	heap := read(prefix+"memory", "1g", units.MiB)
	factor, err := strconv.ParseFloat(strings.TrimSpace(cmp.Or(conf[prefix+"memoryOverheadFactor"], "0.1")), 64)
	if err != nil || !(factor > 0 && factor < 100) {
		problems = errors.Join(problems, fmt.Errorf("%smemoryOverheadFactor is not a fraction, such as 0.2", prefix))
	}
	overhead := max(int64(factor*float64(heap>>20))<<20, read(prefix+"minMemoryOverhead", "384m", units.MiB))
	if conf[prefix+"memoryOverhead"] != "" {
		overhead = read(prefix+"memoryOverhead", "", units.MiB)
	}
	if role == executorRole {
		overhead += read("spark.executor.pyspark.memory", "0", units.MiB)
		if isTrue(conf["spark.memory.offHeap.enabled"]) {
			overhead += read("spark.memory.offHeap.size", "0", 1)
		}
	}
	cores, err := count(conf, prefix+"cores", "1")
	return size{cores: cores, heap: heap, total: heap + overhead}, errors.Join(problems, err)
}

// claim asks for the memory as both request and limit, and for the cores unless the template names
// a request or a limit of its own.
func (s size) claim(r *core.ResourceRequirements) {
	if r.Requests == nil {
		r.Requests = core.ResourceList{}
	}
	if r.Limits == nil {
		r.Limits = core.ResourceList{}
	}
	if r.Requests.Cpu().IsZero() && r.Limits.Cpu().IsZero() {
		r.Requests[core.ResourceCPU] = *resource.NewQuantity(int64(s.cores), resource.DecimalSI)
	}
	memory := *resource.NewQuantity(s.total, resource.BinarySI)
	r.Requests[core.ResourceMemory], r.Limits[core.ResourceMemory] = memory, memory
}

// executorLimit is the most executors that an engine's settings let it have.
func executorLimit(conf map[string]string) (int, error) {
	if isTrue(conf["spark.dynamicAllocation.enabled"]) {
		return count(conf, sparkconf.MaxExecutors, defaultMaxExecutors)
	}
	return count(conf, "spark.executor.instances", "2")
}

func count(conf map[string]string, key, fallback string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(cmp.Or(conf[key], fallback)))
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s must be a whole number of at least 1", key)
	}
	return n, nil
}

func isTrue(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "true") }
