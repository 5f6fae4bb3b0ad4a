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
// The cipher takes its text in one piece. So that a long put need not be copied behind its record first, a
// joinedFrame has two parts, each with a trailer: a lead of leadSize bytes, and the rest. The nonce also numbers
// the part. Both have the header as associated data, so neither opens in another frame, or without the other.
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
	leadSize    = 16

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

// prepare makes key and k.nonce those of a part of a frame.
func (k *keys) prepare(key *streamKey, h *header, to int, part byte) {
	if block := h.sequence / framesPerKey; key.aead == nil || key.block != block {
		key.aead, _ = k.derive(int(h.from), to, block) // newKeys has seen it work
		key.block = block
	}
	binary.LittleEndian.PutUint64(k.nonce[:], h.sequence)
	k.nonce[8] = part
}

const bodyPart, leadPart = 0, 1

// seal completes a buffer that starts with a header, and returns the frame's length. Only a joinedFrame has a lead.
func (k *keys) seal(key *streamKey, to int, buffer, lead, body []byte) int {
	frame := buffer[:headerSize]
	if lead != nil {
		frame = k.appendPart(key, to, frame, leadPart, lead[:leadSize])
	}
	return len(k.appendPart(key, to, frame, bodyPart, body))
}

// appendPart adds a text and its trailer. The tag is computed from the frame, so it holds even if the text is changing.
func (k *keys) appendPart(key *streamKey, to int, frame []byte, part byte, text []byte) []byte {
	_ = frame[:len(frame)+len(text)+trailerSize] // it must stay in its buffer
	if k.token != nil {
		return append(append(frame, text...), k.token...)
	}
	k.prepare(key, headerOf(frame), to, part)
	return frame[:len(frame)+len(key.aead.Seal(frame[len(frame):], k.nonce[:], text, frame[:headerSize]))]
}

// open reports whether a frame is genuine, and if so leaves its plain parts in place.
func (k *keys) open(key *streamKey, to int, frame []byte) bool {
	rest := frame[headerSize:]
	if headerOf(frame).kind == joinedFrame {
		if len(rest) < leadSize+2*trailerSize || !k.openPart(key, to, frame, leadPart, rest[:leadSize+trailerSize]) {
			return false
		}
		rest = rest[leadSize+trailerSize:]
	}
	return k.openPart(key, to, frame, bodyPart, rest)
}

func (k *keys) openPart(key *streamKey, to int, frame []byte, part byte, sealed []byte) bool {
	if k.token != nil {
		return subtle.ConstantTimeCompare(sealed[len(sealed)-trailerSize:], k.token) == 1
	}
	k.prepare(key, headerOf(frame), to, part)
	_, err := key.aead.Open(sealed[:0], k.nonce[:], sealed, frame[:headerSize])
	return err == nil
}

// join returns the packet in the opened body of a joinedFrame. It moves the lead over its trailer.
func join(body []byte) (packet []byte) {
	copy(body[trailerSize:], body[:leadSize])
	return body[trailerSize:]
}
