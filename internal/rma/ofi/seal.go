//go:build libfabric && cgo

package ofi

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
)

// A frame's body is sealed with AES-GCM. Its nonce is its sequence number, its header is associated
// data, and its trailer is the tag. There is a key for each sender, receiver and block of sequence
// numbers, so a frame opens only at its own place in its own stream.
//
// A nonce must never serve two bodies. Sequences never restart, a frame is sealed once however
// often the provider refuses it, and each Open draws a fresh salt for the keys.
//
// Without encryption the body is plain, and the trailer is a token that proves knowledge of the secret.
type keys struct {
	master []byte
	token  []byte   // nil if frames are encrypted
	nonce  [12]byte // scratch, which would otherwise be allocated for each frame
}

const (
	keySize     = 16
	trailerSize = 16

	// A block is at most 2³⁶ bytes. TLS 1.3 allows one key 2³⁸ (RFC 8446, section 5.5).
	framesPerKey = 1 << 20
)

func newKeys(secret, salt []byte, plain bool) (k keys, err error) {
	k.master, err = hkdf.Extract(sha256.New, secret, salt)
	switch {
	case err != nil:
	case plain:
		k.token, err = hkdf.Expand(sha256.New, k.master, "goshmem token", trailerSize)
	default:
		_, err = k.derive(0, 0, 0)
	}
	if err != nil {
		return k, fmt.Errorf("cannot make the job's keys (%w): on a network that you trust, set PGAS_ENCRYPT=0", err)
	}
	return k, nil
}

func (k *keys) derive(from, to int, block uint64) (cipher.AEAD, error) {
	key, err := hkdf.Expand(sha256.New, k.master, fmt.Sprintf("goshmem frames %d %d %d", from, to, block), keySize)
	c, err2 := aes.NewCipher(key)
	if err := cmp.Or(err, err2); err != nil {
		return nil, err
	}
	return cipher.NewGCM(c)
}

// streamKey caches the key of one direction between two PEs.
type streamKey struct {
	aead  cipher.AEAD
	block uint64
}

// prepare makes key and k.nonce those of a frame.
func (k *keys) prepare(key *streamKey, from, to int, sequence uint64) {
	if block := sequence / framesPerKey; key.aead == nil || key.block != block {
		key.aead, _ = k.derive(from, to, block) // newKeys has seen it work
		key.block = block
	}
	binary.LittleEndian.PutUint64(k.nonce[:], sequence)
}

// seal adds a body and a trailer to a buffer that starts with a header, and returns the frame's length.
func (k *keys) seal(key *streamKey, to int, buffer, body []byte) int {
	if k.token != nil {
		copy(buffer[headerSize+copy(buffer[headerSize:], body):], k.token)
	} else {
		h := headerOf(buffer)
		k.prepare(key, int(h.from), to, h.sequence)
		key.aead.Seal(buffer[headerSize:headerSize], k.nonce[:], body, buffer[:headerSize])
	}
	return headerSize + len(body) + trailerSize
}

// open reports whether a frame is genuine, and if so leaves its plain body in place.
func (k *keys) open(key *streamKey, to int, frame []byte) bool {
	if k.token != nil {
		return subtle.ConstantTimeCompare(frame[len(frame)-trailerSize:], k.token) == 1
	}
	h := headerOf(frame)
	k.prepare(key, int(h.from), to, h.sequence)
	_, err := key.aead.Open(frame[headerSize:headerSize], k.nonce[:], frame[headerSize:], frame[:headerSize])
	return err == nil
}
