# Images are verified and unpacked by a program of their own, so that no run loads libarchive.

IMAGE_TOOL := $(BUILD)/libexec/cordon-image

all: $(IMAGE_TOOL)

$(IMAGE_TOOL): $(call objects,$(wildcard image/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -larchive -lcrypto
