# `make figures` measures the models in $(MODELS) on the test sets, into $(WORK)/figures.txt.

MODELS ?= $(package)
# A command to report on files of `informal output<TAB>formal output`.
JUDGE ?=
# Of the three slowest sets, every so-manyth line is taken.
EVERY ?= 1
out := $(WORK)/out

into_english = fsmt-decode -m $(MODELS)/into-en
style.base = fsmt-decode -m google/flan-t5-base --prefix "translate French to English: "
style.neutral = $(into_english) -l fr-en
style.formal = $(into_english) -l fr-en --two-pass --formality formal
style.informal = $(into_english) -l fr-en --two-pass --formality informal
# Of a stem SET.STYLE.
set = $(basename $*)
style = $(subst .,,$(suffix $*))

$(out):
	mkdir -p $@

$(out)/%.set: | $(out)
	awk 'NR % $(if $(filter diabla europarl sms,$*),$(EVERY),1) == 0' \
	  $(firstword $(wildcard $(DATA)/fr-en/$*.test.tsv $(DATA)/rewrites/$*.*tsv)) > $@

.SECONDEXPANSION:
$(out)/%.fr-en: $(out)/$$(set).set
	cut -f1 $< | $(style.$(style)) -o $@

$(out)/%.bleu: $(out)/%.fr-en
	fsmt-bleu -i $< <(cut -f2 $(out)/$(set).set) -o $@

$(out)/subtitles.tsv: $(out)/subtitles.informal.fr-en $(out)/subtitles.formal.fr-en
	paste $^ > $@

$(out)/subtitles.contrast: $(out)/subtitles.tsv
	{ fsmt-contrast --meaning --top 0 $<; $(if $(JUDGE),$(JUDGE) $<;) } > $@

$(out)/%.en-en: $(out)/%.set
	cut -f1 $< | $(into_english) -l en-en --formality formal -o $@

# Beside copying the input, and again without case and punctuation, which a few rules would mend.
bare = perl -CS -pe '$$_ = lc; s/\x{2019}/\x27/g; s/[^\w\x27\n]+/ /g'
$(out)/%.rewritten: $(out)/%.en-en $(out)/%.set
	{ fsmt-bleu -i <(cut -f1 $(word 2,$^)) -i $< <(cut -f2 $(word 2,$^)); \
	  fsmt-bleu -i <(cut -f1 $(word 2,$^) | $(bare)) -i <($(bare) < $<) <(cut -f2 $(word 2,$^) | $(bare)); } > $@

$(out)/europarl.casual: $(out)/europarl.set
	cut -f2 $< | $(into_english) -l en-en --formality informal -o $@

$(out)/europarl.lowered: $(out)/europarl.casual
	paste $< <(cut -f2 $(out)/europarl.set) | fsmt-contrast --top 0 -o $@

$(out)/%.cocoa: | $(out)
	cut -f1 $(DATA)/cocoa/$(set).test.tsv | fsmt-decode -m $(MODELS)/$(set) --formality $(style) -o $@

$(out)/%.matched: $(out)/%.informal.cocoa $(out)/%.formal.cocoa
	paste $^ | fsmt-contrast -l $(*:en-%=%) -r $(DATA)/cocoa/$*.test.tsv --top 0 -o $@

reports := subtitles.contrast tatoeba.neutral.bleu \
  $(foreach s,neutral formal informal base,diabla.$s.bleu) europarl.neutral.bleu europarl.base.bleu \
  rocs.rewritten sms.rewritten europarl.lowered en-de.matched en-fr.matched

.PHONY: figures
figures: $(WORK)/figures.txt
	@cat $<

$(WORK)/figures.txt: $(reports:%=$(out)/%)
	cd $(out) && tail -n +1 $(reports) > $(abspath $@)
