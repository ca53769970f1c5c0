# tarball: the source package, in ../build, with a copy of the library's sources.
# install: that, installed in ../build/r/library for lint and the tests.
# check: R CMD check, which installs it there too, so run that first to compile only once.

BUILD := $(abspath ../build)
WORK := $(BUILD)/r
TARBALL := $(BUILD)/bellmix_$(shell sed -n 's/^Version: //p' DESCRIPTION).tar.gz
INSTALLED := $(WORK)/installed
PACKAGE := DESCRIPTION NAMESPACE R man src tests
LIBRARY := $(addprefix ../,CMakeLists.txt LICENSE cmake include src)
MAKEFLAGS += --no-print-directory
# In an ASCII locale, the check asks for en_US, which a bare system lacks.
export LC_ALL := C.UTF-8
.PHONY: tarball install check lint

# Tests that run side by side each ask for the package, so these take turns.
tarball:
	@flock Makefile $(MAKE) -s $(TARBALL)

install:
	@flock Makefile $(MAKE) -s $(INSTALLED)

# An empty repository keeps the check off the network.
check: tarball
	rm -f $(INSTALLED)
	mkdir -p $(WORK)/library $(WORK)/empty/src/contrib
	touch $(WORK)/empty/src/contrib/PACKAGES
	echo 'options(repos = "file://$(WORK)/empty")' >$(WORK)/offline.R
	cd $(WORK) && R_PROFILE_USER=$(WORK)/offline.R R CMD check --no-manual --library=library $(TARBALL)
	grep -qx 'Status: OK' $(WORK)/bellmix.Rcheck/00check.log
	touch $(INSTALLED)

# lintr finds the package's own functions in the installed copy.
lint: install
	R_LIBS=$(WORK)/library Rscript -e 'found <- lintr::lint_package(); print(found)' \
	    -e 'quit(status = length(found) > 0)'
	clang-format --dry-run --Werror src/*.[ch]
	clang-tidy --quiet src/*.c -- -std=c11 -Wall -Wextra -I../include $$(R CMD config --cppflags)

$(TARBALL): Makefile $(shell find $(PACKAGE) $(LIBRARY))
	rm -rf $(WORK)/bellmix
	mkdir -p $(WORK)/bellmix/src/library
	cp -R $(PACKAGE) $(WORK)/bellmix
	cp -R $(LIBRARY) $(WORK)/bellmix/src/library
	cd $(BUILD) && R CMD build $(WORK)/bellmix

$(INSTALLED): $(TARBALL)
	mkdir -p $(WORK)/library
	R CMD INSTALL --library=$(WORK)/library $<
	touch $@
