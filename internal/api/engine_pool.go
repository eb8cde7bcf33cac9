package api

// EnginePool says how engines are launched, how many there may be and when they stop.
type EnginePool struct {
	Name    string `json:"name" doc:"Name of the pool."`
	Cluster string `json:"cluster,omitzero" default:"local" doc:"Cluster that runs the engines, as declared in the server's file."`
	Runtime string `json:"runtime,omitzero" default:"default" doc:"Spark installation that the engines use, as declared in the server's file."`

	MaxEngines           *int `json:"max_engines,omitzero" default:"20" doc:"Most engines in the pool, spares included. At the cap, idle engines yield to new owners."`
	MaxReplicas          *int `json:"max_replicas,omitzero" default:"1" doc:"Most engines behind one owner's sessions. Replicas are added by load."`
	SessionsPerReplica   *int `json:"sessions_per_replica,omitzero" default:"10" doc:"Number of sessions on each of an owner's engines at which a replica is added."`
	MaxSessionsPerEngine *int `json:"max_sessions_per_engine,omitzero" doc:"Most sessions on one engine. Omitted or 0: no limit."`
	SpareEngines         *int `json:"spare_engines,omitzero" default:"0" doc:"Engines kept started, warmed and unused until a new owner claims one."`

	DriverMemory   string `json:"driver_memory,omitzero" default:"1g" doc:"Heap of the Spark driver, such as 2g or 4096m."`
	DriverCores    *int   `json:"driver_cores,omitzero" doc:"Cores of the Spark driver. On a local cluster these run the tasks. Omitted: the cluster's default."`
	ExecutorMemory string `json:"executor_memory,omitzero" doc:"Heap of each executor. Local engines have no executors."`
	ExecutorCores  *int   `json:"executor_cores,omitzero" doc:"Cores of each executor."`
	MaxExecutors   *int   `json:"max_executors,omitzero" doc:"Most executors of one engine under dynamic allocation."`

	EngineIdleTimeout  string `json:"engine_idle_timeout,omitzero" default:"30m" doc:"How long an engine without sessions keeps running."`
	EngineMaxLifetime  string `json:"engine_max_lifetime,omitzero" doc:"Age at which an engine is drained and replaced. Omitted or 0: no limit."`
	LaunchTimeout      string `json:"launch_timeout,omitzero" default:"3m" doc:"How long one launch may take until the engine is ready."`
	LaunchRetries      *int   `json:"launch_retries,omitzero" default:"1" doc:"How often a failed launch is tried again before the client gets the error."`
	LaunchFailureLimit *int   `json:"launch_failure_limit,omitzero" default:"3" doc:"Failed launches in a row after which launches with the same settings are refused for a while."`
	DrainTimeout       string `json:"drain_timeout,omitzero" default:"1h" doc:"How long an engine that is being replaced may keep serving its sessions."`

	Catalogs       []string `json:"catalogs,omitzero" doc:"Names of the catalogs that the engines serve. Unless one of them is spark_catalog, that is the cluster's own metastore."`
	DefaultCatalog string   `json:"default_catalog,omitzero" doc:"The one of catalogs in which sessions start, so that its tables need no catalog name. Omitted: spark_catalog."`
	KafkaClusters  []string `json:"kafka_clusters,omitzero" doc:"Names of the Kafka clusters that the engines can reach."`

	Authorization *Authorization `json:"authorization,omitzero" doc:"Plugin, such as Ranger's, that decides what each user's statements may do. It sees the session's effective user."`

	InitSQL        []string          `json:"init_sql,omitzero" doc:"Statements run once in each engine, before it takes sessions."`
	SessionInitSQL []string          `json:"session_init_sql,omitzero" doc:"Statements run at the start of each session."`
	SparkConf      map[string]string `json:"spark_conf,omitzero" doc:"Spark settings of the engines. A setting that has its own attribute is an error here."`
	Labels         map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They become tags of the engines on YARN, and labels on Kubernetes."`

	SecretSparkConf        map[string]string `json:"secret_spark_conf,omitempty" writeOnly:"true" doc:"Spark settings that are stored encrypted and never returned. SQL on the engines can still read them."`
	SecretSparkConfVersion *int              `json:"secret_spark_conf_version,omitzero" doc:"Change this whenever secret_spark_conf changes, so that the engines are replaced."`
}

// Ref identifies the pool.
func (p EnginePool) Ref() Ref { return Ref{KindEnginePool, p.Name} }

// Validate reports what is wrong with the pool on any host.
func (p EnginePool) Validate() Problems {
	p = WithDefaults(p)
	c := newChecker(p.Ref())
	c.at("cluster").name(p.Cluster)
	c.at("runtime").name(p.Runtime)

	c.at("max_engines").atLeast(p.MaxEngines, 1)
	c.at("max_replicas").atLeast(p.MaxReplicas, 1)
	c.at("sessions_per_replica").atLeast(p.SessionsPerReplica, 1)
	c.at("max_sessions_per_engine").atLeast(p.MaxSessionsPerEngine, 0)
	c.at("spare_engines").atLeast(p.SpareEngines, 0)
	if *p.SpareEngines > *p.MaxEngines {
		c.at("spare_engines").errorf("%d spares do not fit in max_engines = %d", *p.SpareEngines, *p.MaxEngines)
	}
	if *p.MaxReplicas > *p.MaxEngines {
		c.at("max_replicas").warnf("no owner can reach %d replicas under max_engines = %d", *p.MaxReplicas, *p.MaxEngines)
	}

	c.at("driver_memory").heap(p.DriverMemory)
	c.at("driver_cores").atLeast(p.DriverCores, 1)
	c.at("executor_memory").heap(p.ExecutorMemory)
	c.at("executor_cores").atLeast(p.ExecutorCores, 1)
	c.at("max_executors").atLeast(p.MaxExecutors, 1)

	c.at("engine_idle_timeout").positiveDuration(p.EngineIdleTimeout)
	c.at("engine_max_lifetime").duration(p.EngineMaxLifetime)
	c.at("launch_timeout").positiveDuration(p.LaunchTimeout)
	c.at("launch_retries").atLeast(p.LaunchRetries, 0)
	c.at("launch_failure_limit").atLeast(p.LaunchFailureLimit, 1)
	c.at("drain_timeout").positiveDuration(p.DrainTimeout)

	c.at("init_sql").each(p.InitSQL, checker.notBlank)
	c.at("session_init_sql").each(p.SessionInitSQL, checker.notBlank)
	c.sparkConf(p)
	c.attachments(p)
	c.at("authorization").authorization(p)
	return c.done()
}
