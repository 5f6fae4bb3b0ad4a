package config

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// ParseSize reads a number of bytes as OpenSHMEM writes them: a decimal number, perhaps with
// an exponent, then perhaps k, m, g or t, after which anything may follow. It rounds up.
func ParseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	rest := strings.TrimLeft(text, "0123456789.")
	whole, fraction, _ := strings.Cut(text[:len(text)-len(rest)], ".")
	bytes, isNumber := new(big.Int).SetString(whole+fraction, 10)
	exponent, rest := cutExponent(rest)

	suffix, power := strings.TrimSpace(rest), 0
	if suffix != "" {
		power = 1 + strings.Index("kmgt", strings.ToLower(suffix[:1]))
	}
	if !isNumber || suffix != "" && power == 0 {
		return 0, errors.New("not a size: write a number of bytes, or one with k, m, g or t, as in 512m, 1.5g or 1e9")
	}
	limit := len(text) + 20 // beyond it, a size other than 0 is too large, or under one byte
	exponent = min(max(exponent, -limit), limit) - len(fraction)
	bytes.Lsh(bytes, uint(10*power)).Mul(bytes, powerOfTen(exponent))
	scale := powerOfTen(-exponent)
	bytes.Add(bytes, scale).Sub(bytes, big.NewInt(1)).Div(bytes, scale)
	if !bytes.IsInt64() {
		return 0, errors.New("too large a size: it must be under 2^63 bytes")
	}
	return bytes.Int64(), nil
}

// cutExponent removes one such as e9 or E-3 from the start of text, if it is there.
func cutExponent(text string) (exponent int, rest string) {
	if !strings.HasPrefix(text, "e") && !strings.HasPrefix(text, "E") {
		return 0, text
	}
	rest = strings.TrimLeft(text[1:], "+-0123456789")
	exponent, err := strconv.Atoi(text[1 : len(text)-len(rest)])
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, text
	}
	return exponent, rest // out of range, it is the nearest int
}

// powerOfTen returns 1 if n is negative.
func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// FormatSize writes a number of bytes exactly, and also roughly if it is large.
func FormatSize(bytes int) string {
	size, unit := float64(bytes), -1
	for ; size >= 1024; size /= 1024 {
		unit++
	}
	if unit < 0 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%d bytes (%.1f %ciB)", bytes, size, "KMGTPE"[unit])
}
