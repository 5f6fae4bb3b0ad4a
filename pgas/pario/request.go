package pario

// Request is an access that runs while the program goes on.
type Request struct {
	file *file
	done chan struct{}
	n    int
	err  error
}

func start(x *transfer) *Request {
	f := x.file
	r := &Request{file: f, done: make(chan struct{})}
	if x.direction == writing && x.closedErr == nil {
		f.mu.Lock()
		f.unchecked[r] = struct{}{}
		f.mu.Unlock()
	}
	go func() {
		defer close(r.done)
		r.n, r.err = x.run()
		if r.err == nil {
			r.markChecked()
		}
	}()
	return r
}

// markChecked records that Close need not report the request's result.
func (r *Request) markChecked() {
	r.file.mu.Lock()
	defer r.file.mu.Unlock()
	delete(r.file.unchecked, r)
}

// Wait blocks until the access is complete, and returns what Read or Write would have.
func (r *Request) Wait() (int, error) {
	<-r.done
	r.markChecked()
	return r.n, r.err
}

// Done returns a channel that is closed when the access is complete.
func (r *Request) Done() <-chan struct{} { return r.done }
