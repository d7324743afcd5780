# From the corpora to the rewrites, the bilingual pool and the sets that are held out of both.

# Ends a command whose output is to appear whole or not at all, even after kill -9.
whole = > $@.part && mv $@.part $@

sets := $(WORK)/sets
# Of the files that one command writes, rules name only the last.
rewrites := $(sets)/rewrites.tsv
pool := $(WORK)/pool.tsv
both_styles := --informal <(cut -f1 $(rewrites)) --formal <(cut -f2 $(rewrites))

ifneq ($(GYAFC),)

tree := $(GYAFC)
domains := $(sort $(patsubst $(tree)/%/train,%,$(wildcard $(tree)/*/train)))
ifeq ($(domains),)
$(error $(tree) holds no DOMAIN/train; set GYAFC to the folder that holds Entertainment_Music)
endif
tree_files := $(wildcard $(foreach split,train tune test,$(tree)/*/$(split)/*))

else

# Open rewrites, in GYAFC's layout. People edited those of Chat lightly, as in GYAFC. Those of
# Polite are free paraphrases.
CHAT ?= $(addprefix $(DATA)/rewrites/,paradetox.tsv.xz sms.tsv)
POLITE ?= $(DATA)/rewrites/capp.tsv.xz
TUNE_REWRITES ?= 300
TEST_REWRITES ?= 800

tree := $(WORK)/stand-in
domains := Chat Polite
tree_files := $(domains:%=$(tree)/%/train/formal)
Chat_files := $(CHAT)
Polite_files := $(POLITE)
# A rewrite may change only capitals and punctuation, which are much of what is to be learnt.
clean_rewrites := fsmt-clean --keep-untranslated --duplicates exact --max-length 25

# CAPP has a model's refusals among its rewrites, and quotes around texts that hold a comma.
$(domains:%=$(tree)/%.tsv): $(tree)/%.tsv: $(CHAT) $(POLITE) $(WORK)/settings/data
	@mkdir -p $(@D)
	$(clean_rewrites) $($*_files) \
	  | sed -E '/\t.*(paraphrase|this utterance|AI language model)/d; s/^"([^"\t]+)"\t/\1\t/; s/\t"([^"]+)"$$/\t\1/' \
	  | $(clean_rewrites) --seed $(DATA_SEED) --dev $@.tune --dev-size $(TUNE_REWRITES) \
	    --test $@.test --test-size $(TEST_REWRITES) -o $@

# Combined models must not meet one domain's test sentences in the other's training set.
$(tree_files): $(tree)/%/train/formal: $(domains:%=$(tree)/%.tsv)
	mkdir -p $(tree)/$*/{train,tune,test}
	for split in tune test; do \
	  cut -f1 $(tree)/$*.tsv.$$split | tee $(tree)/$*/$$split/informal > $(tree)/$*/$$split/informal.ref0; \
	  cut -f2 $(tree)/$*.tsv.$$split | tee $(tree)/$*/$$split/formal > $(tree)/$*/$$split/formal.ref0; \
	done
	$(clean_rewrites) $(^:%=--exclude %.tune) $(^:%=--exclude %.test) $(tree)/$*.tsv -o $(@D).tsv
	cut -f1 $(@D).tsv > $(@D)/informal
	cut -f2 $(@D).tsv $(whole)

endif

$(rewrites): $(tree_files) $(WORK)/settings/data
	$(PYTHON) $(HERE)/transfer_sets.py $(tree) $(@D) $(domains)

# OPUS has named these two files in more than one way.
subtitles := $(foreach l,fr en,$(or $(firstword $(wildcard $(SUBTITLES)/*.$l)),$(SUBTITLES)/OpenSubtitles.en-fr.$l))
bilingual := $(or $(PAIRS),$(subtitles))

$(pool): $(bilingual) $(rewrites)
	fsmt-clean $(or $(PAIRS),--source $(word 1,$^) --target $(word 2,$^)) $(CLEAN) \
	  --exclude $(sets)/held-out.tsv --seed $(DATA_SEED) \
	  --dev $(sets)/tune/fr-en.tsv --dev-size $(HELD_OUT) \
	  --test $(sets)/test/fr-en.tsv --test-size $(HELD_OUT) -o $@

# As in the paper, the two styles are those of the transfer data.
$(WORK)/ced/model.json: $(rewrites)
	fsmt-ced learn $(both_styles) -o $(@D)

$(WORK)/pool.scored.tsv: $(pool) $(WORK)/ced/model.json
	fsmt-ced -m $(WORK)/ced $< -o $@
