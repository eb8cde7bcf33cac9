package spark

// ConnectCall begins the name of each call that carries a Spark Connect client's request.
const ConnectCall = "connect."

// ConnectEvent is one thing that such a call reports beside its rows.
type ConnectEvent struct {
	// Outline names the steps of the request, and holds no literal. SQL is the text among them.
	Outline string   `json:"outline"`
	SQL     []string `json:"sql"`

	Reply   []byte `json:"reply"`   // a response in Spark Connect's own encoding, which may be empty
	NoRows  []byte `json:"no_rows"` // the Arrow stream to send if a query has no rows
	Failure []byte `json:"failure"` // a FetchErrorDetailsResponse for the error that follows
}
