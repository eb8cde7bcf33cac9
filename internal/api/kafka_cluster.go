package api

// KafkaCluster says how engines reach a set of Kafka brokers. Pools attach it by name.
type KafkaCluster struct {
	Name   string            `json:"name" doc:"Name of the Kafka cluster."`
	Labels map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They change no behaviour."`
}

// Ref identifies the Kafka cluster.
func (k KafkaCluster) Ref() Ref { return Ref{KindKafkaCluster, k.Name} }

// Validate reports what is wrong with the Kafka cluster, whichever pool attaches it.
func (k KafkaCluster) Validate() Problems { return newChecker(k.Ref()).done() }
