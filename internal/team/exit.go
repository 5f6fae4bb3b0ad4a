package team

// HoldsItems reports whether any team, live or freed, has items that no Drain has covered.
// Unlike GiveUpItems, it is safe while other goroutines use the mailboxes.
func (r *Registry) HoldsItems() bool {
	for _, t := range r.live.Range {
		if t.(*Team).undrained.Load() {
			return true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lost != nil
}
