package transport

// Connections counts those that listeners have admitted and that are still open.
func (s *Server) Connections() (n int) {
	for _, l := range s.listeners {
		n += int(l.admitted.Load())
	}
	return n
}
