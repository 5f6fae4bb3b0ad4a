package hostlist

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/goshmem/goshmem/internal/shm"
)

var (
	blanksRoundSeparator = regexp.MustCompile(` ?([=:]) ?`)
	blanksInRange        = regexp.MustCompile(` ?([][,-]) ?`)
	addressForm          = regexp.MustCompile(`^(.*@)?(?:\[(.*)\]|([^:]*))(?::(.*))?$`)

	// Neither can start with a dash, which ssh would take for an option.
	userName = regexp.MustCompile(`^(\w[\w.@-]*@)?$`)
	hostName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// keys gives the meaning of each key that Open MPI's and Hydra's hostfiles have.
var keys = map[string]string{
	"slots": "count", "cpu": "count", "count": "count", "max_slots": "limit", "max-slots": "limit",
	"user": "user", "username": "user", "port": "port", "binding": "", "ifhn": "",
}

// add reads an entry such as "a", "a:4" or "n[1-8] slots=4".
func (l *List) add(entry string) error {
	entry = strings.Join(strings.Fields(entry), " ")
	entry = rangeForm.ReplaceAllStringFunc(entry, func(r string) string { return blanksInRange.ReplaceAllString(r, "$1") })
	words := strings.Split(blanksRoundSeparator.ReplaceAllString(entry, "$1"), " ")
	addresses, err := l.expand(words[0])
	if err != nil {
		return err
	}
	values, err := l.parseKeys(words[1:])
	if err != nil {
		return err
	}
	for _, address := range addresses {
		h, excluded, err := parseHost(address, values)
		if err != nil {
			return err
		}
		if !excluded {
			l.Entries = append(l.Entries, h)
		}
	}
	return nil
}

// parseKeys returns values by the meaning of their keys.
func (l *List) parseKeys(words []string) (map[string]string, error) {
	values := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		key = strings.ToLower(key)
		switch meaning, known := keys[key]; {
		case !known:
			return nil, fmt.Errorf("%.80q cannot follow a host: write NAME, NAME:4 or NAME slots=4, with a comma between hosts, or in a file one on each line", word)
		case value == "":
			return nil, fmt.Errorf("%s has no value: write one after an = sign", key)
		case values[meaning] != "":
			return nil, fmt.Errorf("%.80q gives a host two %ss: keep one", word, meaning)
		case meaning != "":
			values[meaning] = value
		default:
			l.Ignore(key + "=")
		}
	}
	return values, nil
}

// parseHost reads an address such as "me@a:4", and applies the values of its keys.
func parseHost(word string, values map[string]string) (h Host, excluded bool, err error) {
	parts := addressForm.FindStringSubmatch(word) // it matches any word
	user, name, count, counted := parts[1], parts[2]+parts[3], parts[4], parts[4] != "" || strings.HasSuffix(word, ":")
	if bare := word[len(user):]; isIP(bare) {
		name, count, counted = bare, "", false
	}
	switch keyed := values["user"] + "@"; {
	case !userName.MatchString(user) || !hostName.MatchString(name) && !isIP(name):
		return h, false, fmt.Errorf("%.80q is not a host: write NAME, USER@NAME, NAME:4 or NAME[1-4,7]", word)
	case counted && values["count"] != "":
		return h, false, fmt.Errorf("%.80q has two counts: keep one", word)
	case keyed == "@":
	case !userName.MatchString(keyed):
		return h, false, fmt.Errorf("%.80q is not a user's name", values["user"])
	case user != "" && user != keyed:
		return h, false, fmt.Errorf("%.80q has two users: keep one", word)
	default:
		user = keyed
	}
	h.Name = user + name

	if text := values["port"]; text != "" {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return h, false, fmt.Errorf("%.80q is not a port: write a number from 1 to 65535", text)
		}
		h.Port = int(port)
	}
	if _, err := parseCount(cmp.Or(values["limit"], "0")); err != nil {
		return h, false, err
	}
	if !counted {
		count = cmp.Or(values["count"], values["limit"]) // as in Open MPI
		if count == "" {
			return h, false, nil
		}
	}
	h.PEs, err = parseCount(count)
	return h, h.PEs == 0, err
}

func isIP(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && (address.Zone() == "" || hostName.MatchString(address.Zone()))
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > shm.MaxPEs {
		return 0, fmt.Errorf("%.80q is not a count of PEs: write a number from 0 to %d", text, shm.MaxPEs)
	}
	return n, nil
}
