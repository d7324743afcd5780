# The built-in English scorer, from data that may be shipped. `install` puts it in the package.
# The teacher needs huggingface_hub and tokenizers, which `make install` brings with the plugins.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

# A Python file whose ridge() is a fitted model to report beside ours. It steers nothing.
BASELINE ?=

ratings := $(DATA)/ratings/train.tsv

$(WORK)/report.txt: $(WORK)/model/model.json
	$(PYTHON) $(HERE)/figures.py $(DATA) ratings:$(<D) $(BASELINE) | tee $@

$(WORK)/texts.tsv:
	mkdir -p $(@D)
	$(PYTHON) $(HERE)/sentences.py $(DATA) | $(PYTHON) $(HERE)/variants.py > $@

$(WORK)/taught.tsv: $(WORK)/texts.tsv $(ratings)
	$(PYTHON) $(HERE)/word_teacher.py $(ratings) < $< | paste - $< | $(PYTHON) $(HERE)/targets.py > $@

$(WORK)/student/model.json: $(WORK)/taught.tsv
	fsmt-formality-score learn --scale -1 1 --penalty 1 -o $(@D) $<

# Ratings alone teach that commas and apostrophes are casual, and so that leaving them out is
# formal. Pairs that differ by one edit set that right.
$(WORK)/rewrites.tsv: $(WORK)/texts.tsv
	awk -F '\t' '$$2 == 0 {text[NR - 1] = $$3} $$2 == 1 && n++ < 40000 {print $$3 FS text[$$1]}' $< > $@

# The penalty is given: the teacher has seen every rating, so none is fit to be held out.
$(WORK)/model/model.json: $(WORK)/student/model.json $(WORK)/rewrites.tsv $(ratings)
	fsmt-formality-score learn --init $(<D) --penalty 6 --rewrites $(WORK)/rewrites.tsv -o $(@D) $(ratings)

.PHONY: install
install: $(WORK)/model/model.json
	cp $(<D)/{weights.npy,model.json} $(ROOT)/fsmt_tools/data/scorer-en/
