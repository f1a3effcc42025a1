RELEASE = $(EXTENSION)-$(EXTENSION_VERSION)
PG_SUPPORTED_VERSIONS ?= $$($(PG_CONFIG) --version | grep -oE '[0-9]+' | head -n 1)

# In a copy, since the tools write all over the tree and into its parent.
deb:
	@regress/install_packages debhelper postgresql-server-dev-all
	rm -rf build/deb && mkdir -p build/deb/$(RELEASE)
	tar -c --exclude=./build --exclude=./.git . | tar -xC build/deb/$(RELEASE)
	sed '1,2d; s/^$$/./; s/^/ /' LICENSE | cat debian/copyright.in - >build/deb/$(RELEASE)/debian/copyright
	export PG_SUPPORTED_VERSIONS="$(PG_SUPPORTED_VERSIONS)" MAKEFLAGS= && cd build/deb/$(RELEASE) && \
	  pg_buildext updatecontrol && dpkg-buildpackage --build=binary --no-sign
	@ls build/deb/*.deb

# For PGXN.
dist:
	@mkdir -p build
	git archive --format=zip --prefix=$(RELEASE)/ --output=build/$(RELEASE).zip HEAD

.PHONY: deb dist
