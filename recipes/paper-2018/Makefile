# The experiments of Niu, Rao and Carpuat (2018). docs/paper-2018.md describes the variables.

SCALE ?= $(if $(GYAFC),paper,open)
WORK ?= $(ROOT)/work/paper-2018-$(SCALE)

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

ifeq ($(filter paper open,$(SCALE)),)
$(error SCALE is $(SCALE); give paper or open)
endif
include $(HERE)/scale-$(SCALE).mk

ENSEMBLE ?= 1 2 3 4
SAMPLES ?= 20
# Of the splits, the mixtures and the samples. Every seed of a system trains on the same data.
DATA_SEED ?= 1
SUBTITLES ?= $(DATA)/opensubtitles2016
LEXICON_TEXT ?= $(wildcard $(DATA)/english/*.tsv.xz)
PAPER_OUTPUTS ?= $(wildcard $(DATA)/paper-outputs/*.tsv)

.PHONY: all claims report sets download FORCE

# Under -j, make starts whatever is ready, so only a second make keeps the rest behind the claims.
all: claims
	@$(MAKE) --no-print-directory -f $(HERE)/Makefile report

include $(HERE)/data.mk $(HERE)/download.mk

# A system is a folder with a training set. Its runs are folders in that, named by a seed, or for
# an ensemble by seeds joined with +. The number that ends a system's name is its k.

systems := $(WORK)/systems
styles := informal formal
space := $() $()

baselines := $(domains:%=bi.%) $(foreach d,$(domains),$(styles:%=uni.$d.%))
runs = $(foreach system,$1,$(addprefix $(systems)/$(system)/,$2))
joined = $(subst $(space),+,$(strip $1))
with_ensemble = $(call runs,$1,$2 $(call joined,$2))

# The longest first, so that no core waits long for the last.
claimed_translation := $(call runs,random.$K,$(SEEDS))
claimed_transfer := $(call runs,tag-style.$K,$(SEEDS)) $(call with_ensemble,combined,$(ENSEMBLE)) \
  $(call runs,$(baselines),$(SEEDS))
sweep := $(call runs,$(addprefix tag-style.,$(SWEEP) $K),$(firstword $(SEEDS)))
multi_task := $(call with_ensemble,tag-style.$K,$(SEEDS))
translation := $(call with_ensemble,style.$K constraint.$K,$(OTHER_SEEDS)) $(multi_task) \
  $(call with_ensemble,random.$K,$(SEEDS)) $(systems)/pbmt/reranked
outside := $(wildcard $(OUTSIDE:%=%/*/fr-en.tsv))

describe = $(PYTHON) $(HERE)/paper_report.py $@ $(WORK) --domains $(domains) -k $K --sweep $(SWEEP) \
  --seeds $(SEEDS) --ensemble $(ENSEMBLE) --other-seeds $(OTHER_SEEDS)

# These two are cheap, and are written afresh for whatever seeds and outside outputs are named.
claims: $(claimed_translation:=/contrast.json) $(claimed_transfer:=/transferred)
	$(describe)
	@cat $(WORK)/claims.md

report: claims $(sweep:=/transferred) $(sweep:=/tune/fr-en.tsv) $(multi_task:=/transferred) \
    $(translation:=/contrast.json) $(outside:$(OUTSIDE)/%/fr-en.tsv=$(WORK)/outside/%.json) \
    $(patsubst %.tsv,$(WORK)/paper-outputs/%.json,$(notdir $(PAPER_OUTPUTS)))
	$(describe) --samples $(SAMPLES) --data-seed $(DATA_SEED) $(OUTSIDE:%=--outside %) \
	  --paper-outputs $(basename $(notdir $(PAPER_OUTPUTS))) $(if $(MOSES_NBEST),--moses) \
	  $(if $(GYAFC),--gyafc)
	@echo "The report is $(WORK)/report.md"

sets: $(foreach system,$(baselines) combined $(addsuffix .$K,tag-style style random constraint \
  untagged),$(systems)/$(system)/train.tsv $(systems)/$(system)/dev.tsv)

# Settings. Each group is a file, which changes when its variables do.

data_variables := GYAFC CHAT POLITE $(if $(PAIRS),PAIRS,SUBTITLES) CLEAN HELD_OUT TUNE_REWRITES \
  TEST_REWRITES DATA_SEED
training_variables := TRAIN PASSES
decoding_variables := DECODE
reranking_variables := $(if $(MOSES_NBEST),MOSES_NBEST,NBEST K OTHER_SEEDS) WEIGHTS \
  $(if $(SCORER),SCORER,lexicon LEXICON_TEXT)
lexicon := $(if $(LEXICON_TEXT),pca,unigram)
paths := GYAFC CHAT POLITE PAIRS SUBTITLES MOSES_NBEST WEIGHTS LEXICON_TEXT

setting = $(if $($1),$1=$(if $(filter $1,$(paths)),$(abspath $($1)),$($1)))
settings = $(strip $(foreach variable,$($1_variables),$(call setting,$(variable))))
recorded = $(strip $(file <$(WORK)/settings/$1))
same = $(and $(wildcard $(WORK)/settings/$1),$(findstring [$(recorded)],[$(settings)]))
changed := $(foreach group,data training decoding reranking,$(if $(call same,$(group)),,$(group)))
trained = $(wildcard $(systems)/*/*/model/log.jsonl)

$(changed:%=$(WORK)/settings/%): FORCE

# A variable left off one command line must not cost days of training.
$(WORK)/settings/%:
	$(if $(and $(filter data training,$*),$(wildcard $@),$(trained)),$(error the models in $(WORK) \
	  were made with $(call recorded,$*); repeat those settings, or name another WORK))
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(call settings,$*))' $(whole)

.SECONDEXPANSION:

# Training and dev sets: sections 3.1 to 3.3, and Figure 2.

tag_formal := <F>
tag_informal := <I>
last = $(subst .,,$(suffix $1))
mix = fsmt-mix --seed $(DATA_SEED)

# The stem is DOMAIN.STYLE. The one tag tells the model nothing, but fsmt-decode then treats
# capitals and runs of marks as it does for the other systems.
$(systems)/uni.%/train.tsv: $(systems)/bi.$$(basename $$*)/train.tsv
	@mkdir -p $(@D)
	grep -a '^$(tag_$(call last,$*)) ' $< $(whole)

$(systems)/bi.%/train.tsv: $(rewrites)
	@mkdir -p $(@D)
	$(mix) -k 0 --transfer $(sets)/train/$*.tsv -o $@

$(systems)/combined/train.tsv: $(rewrites)
	@mkdir -p $(@D)
	$(mix) -k 0 --transfer $< -o $@

# From here the stem is k. Half of kn is k times the number of rewrites.
$(systems)/constraint.%/train.tsv: $(WORK)/pool.scored.tsv $(rewrites)
	@mkdir -p $(@D)
	fsmt-tag --top $$(( $* * $$(wc -l < $(rewrites)) )) --by ced $< -o $@

define multi_task_set
@mkdir -p $(@D)
$(mix) --scheme $(basename $(notdir $(@D))) -k $* --transfer $(rewrites) $< -o $@
endef

$(systems)/tag-style.%/train.tsv: $(systems)/constraint.%/train.tsv
	$(multi_task_set)

$(systems)/style.%/train.tsv: $(systems)/constraint.%/train.tsv
	$(multi_task_set)

$(systems)/random.%/train.tsv: $(pool)
	$(multi_task_set)

$(systems)/untagged.%/train.tsv: $(systems)/random.%/train.tsv
	@mkdir -p $(@D)
	grep -av '^<[FI]> ' $< $(whole)

# A system's kind is the start of its name. Its transfer directions are those that begin with the
# rest of a baseline's name, and for the others all.
kind = $(firstword $(subst ., ,$1))
direction = $(if $(filter uni.% bi.%,$1),$(patsubst $(kind).%,%,$1)[.\t])
transfer_dev = sed -n '\,^tune/$(call direction,$*),p' $(sets)/dev.tsv | cut -f2,3
dev_uni = $(transfer_dev)
dev_bi = $(transfer_dev)
dev_combined = $(transfer_dev)
dev_constraint = fsmt-ced -m $(WORK)/ced $(sets)/tune/fr-en.tsv \
  | fsmt-tag -q --top $$(( $(HELD_OUT) / 2 )) --by ced
dev_untagged = cat $(sets)/tune/fr-en.tsv
dev_tag-style = $(transfer_dev); $(dev_constraint)
dev_style = $(transfer_dev); $(dev_untagged)
dev_random = $(dev_style)

$(systems)/%/dev.tsv: $(pool) $(WORK)/ced/model.json
	@mkdir -p $(@D)
	{ $(dev_$(call kind,$*)); } $(whole)

# Models and their outputs. The stem is SYSTEM/RUN.

# A mixture holds k copies of the rewrites, and every system is to see each rewrite equally often.
copies = $(or $(filter $K $(SWEEP),$(call last,$(filter-out $(baselines),$1))),1)
epochs = $(if $(PASSES),--epochs $(shell LC_ALL=C awk 'BEGIN { print $(PASSES) / $(copies) }'))

# With --overwrite, an interrupted run on the same data is still resumed.
$(systems)/%/model/model.json: $(systems)/$$(*D)/train.tsv $(systems)/$$(*D)/dev.tsv \
    $(WORK)/settings/training
	fsmt-train --arch lstm --seed $(*F) $(call epochs,$(*D)) $(TRAIN) --dev $(word 2,$^) \
	  --overwrite -o $(@D) $<

members = $(patsubst %,$(systems)/$(dir $1)%/model/model.json,$(subst +, ,$(notdir $1))) \
  $(WORK)/settings/decoding
# The models learnt whole lines, so they get whole lines.
decoding = $(patsubst %/model.json,-m %,$(filter %/model.json,$^)) --no-split $(DECODE)

# All of a run's transfer sets go through one fsmt-decode, and then each into a file of its own.
# Only Figure 3 needs the tuning sets.
splits = $(if $(filter combined tag-style.%,$(*D)),test|tune,test)
$(systems)/%/transferred: $$(call members,$$*)
	@mkdir -p $(@D)/test $(@D)/tune
	sed -En '\,^($(splits))/$(call direction,$(*D)),p' $(sets)/requests.tsv > $@.requests
	cut -f2 $@.requests | fsmt-decode -l en-en $(decoding) | paste <(cut -f1 $@.requests) - \
	  | awk -F '\t' -v folder=$(@D) '{ print $$2 > (folder "/" $$1) }'
	@mv $@.requests $@ && touch $@

define translate
@mkdir -p $(@D)
cut -f1 $(sets)/$(notdir $(@D))/fr-en.tsv | $(ROOT)/bin/fsmt-both-registers $(decoding) $(whole)
endef

$(systems)/%/test/fr-en.tsv: $$(call members,$$*)
	$(translate)

$(systems)/%/tune/fr-en.tsv: $$(call members,$$*)
	$(translate)

# The built-in scorer has tagged and steered nothing here. It refuses a system that fails to write
# English, which then has no gap.
define contrast
@mkdir -p $(@D)
fsmt-contrast --json $< -o $@ || fsmt-contrast --json --no-scorer $< -o $@
endef

$(systems)/%/contrast.json: $(systems)/%/test/fr-en.tsv
	$(contrast)

$(WORK)/outside/%.json: $(OUTSIDE)/%/fr-en.tsv FORCE
	$(contrast)

$(WORK)/paper-outputs/%.json: $$(filter $$(percent)/$$*.tsv $$*.tsv,$(PAPER_OUTPUTS))
	$(contrast)
percent := %

# PBMT-random: section 7.1.

pbmt := $(systems)/pbmt
reranking := $(WORK)/settings/reranking

$(pbmt)/lexicon.tsv: $(LEXICON_TEXT) $(rewrites) $(reranking)
	@mkdir -p $(@D)
	fsmt-lexicon --method $(lexicon) $(or $(LEXICON_TEXT),$(both_styles)) -o $@

$(pbmt)/weights: $(if $(SCORER),,$(pbmt)/lexicon.tsv) $(WEIGHTS) $(rewrites) $(reranking)
	@mkdir -p $(@D)
	fsmt-rerank calibrate --scorer $(or $(SCORER),lexicon:$(abspath $<)) $(WEIGHTS:%=--weights %) \
	  $(both_styles) -o $@

$(pbmt)/untagged.nbest: $(call members,untagged.$K/$(call joined,$(OTHER_SEEDS))) $(reranking)
	@mkdir -p $(@D)
	cut -f1 $(sets)/test/fr-en.tsv | fsmt-decode $(decoding) --nbest $(NBEST) -o $@

# Moses writes tokenised and truecased text, and BLEU is on raw text.
as_raw := --detokenize | sed -E 's/^([^[:alnum:]]*)([[:lower:]])/\1\u\2/'

$(styles:%=$(pbmt)/%.out): $(pbmt)/%.out: $(or $(MOSES_NBEST),$(pbmt)/untagged.nbest) $(pbmt)/weights
	fsmt-rerank --weights $(pbmt)/weights --level $* $< $(if $(MOSES_NBEST),$(as_raw)) $(whole)

$(pbmt)/reranked/test/fr-en.tsv: $(styles:%=$(pbmt)/%.out)
	@mkdir -p $(@D)
	paste $^ $(whole)
