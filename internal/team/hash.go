package team

// Mix adds a word to a hash.
func Mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}

// MixText adds text to a hash.
func MixText(hash uint64, text string) uint64 {
	for _, c := range []byte(text) {
		hash = Mix(hash, uint64(c))
	}
	return hash
}
