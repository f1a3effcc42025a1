# The visualiser. Its page and these libraries are built into the program; the places are Debian's.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
DAGRE_JS ?= /usr/share/nodejs/dagre/dist/dagre.min.js
CODEMIRROR_DIR ?= /usr/share/javascript/codemirror
# These must be the flags that the library was built with.
HTTPLIB_CFLAGS ?= $(shell pkg-config --cflags cpp-httplib)
HTTPLIB_LIBS ?= -lcpp-httplib

CLIENT_FLAGS += $(HTTPLIB_CFLAGS)
CLIENT_LIBRARIES += $(HTTPLIB_LIBS) -lcrypto

# Each is PATH_IN_THE_URL=FILE.
ASSETS := $(foreach file,$(sort $(wildcard $(addprefix client/web/*.,html css js svg))),/$(notdir $(file))=$(file)) \
  /lib/chart.js=$(CHART_JS) /lib/dagre.js=$(DAGRE_JS) /lib/codemirror.js=$(CODEMIRROR_DIR)/lib/codemirror.js \
  /lib/codemirror.css=$(CODEMIRROR_DIR)/lib/codemirror.css /lib/codemirror_sql.js=$(CODEMIRROR_DIR)/mode/sql/sql.js

$(BUILD)/dsms: $(BUILD)/client/assets.o
$(BUILD)/client/assets.o: client/serve/serve.mk $(foreach asset,$(ASSETS),$(lastword $(subst =, ,$(asset))))
	@mkdir -p $(@D)
	@{ printf '.section .rodata\n.globl dsms_assets\ndsms_assets:\n'; \
	   printf '.asciz "%s"\n.incbin "%s"\n.byte 0\n' $(subst =, ,$(ASSETS)); \
	   printf '.byte 0\n'; } | $(CXX) -x assembler -Wa,--noexecstack -c - -o $@

# Debian's ESLint needs NODE_PATH under a Node.js that is not Debian's.
lint-web:
	tsc --project client/web
	NODE_PATH=$${NODE_PATH:-/usr/share/nodejs} eslint --format unix client/web

.PHONY: lint-web
