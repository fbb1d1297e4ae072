/*
 * How `cordon` talks to its helper programs: cordon-policy, cordon-image, cordon-audit, cordon-pack
 * and cordon-review.
 *
 * A helper's arguments are the path of `cordon`, and then either one of the operator's commands
 * with its words, or one of the requests below. It answers a request on standard output. If it
 * exits with HELPER_REFUSED, that output is a line for the operator instead.
 */
#pragma once

enum {
	HELPER_REFUSED = 3
};

/* `values-of AGENT FILE...` reads the preset of --agent, where AGENT is not empty or a file names
 * one, and the files of --policy. protocol/policy_values.h has the answer. */
#define POLICY_VALUES_OF "values-of"

/* `learn` sets this to 1 for its run. It lifts no wall: refusals are only told more exactly. */
#define POLICY_LEARNS_VARIABLE "CORDON_LEARNS"
/* With this value, that run also notes which system calls the guests make. */
#define POLICY_LEARNS_CALLS "calls"

/*
 * `prepare STATE REF KEY SIGNATURE` verifies an image, and unpacks it in the state directory. KEY
 * and SIGNATURE may be empty. The answer is the image's stamp, as image_stamp_encode() stores it.
 */
#define IMAGE_PREPARE "prepare"

/*
 * `findings FILE LINE` judges the run of an audit log that ends at that line. For each finding, the
 * answer has a string for its title, a list of texts that alternate between some objects and the
 * chain of processes behind them, and a u64 that counts its cases.
 */
#define AUDIT_FINDINGS "findings"

/* `author TARGET` gives the operator's name and address, as lines of a Git configuration. */
#define REVIEW_AUTHOR "author"

/* `serve-git` answers the questions of protocol/git.h on its standard output, which is a socket. */
#define REVIEW_SERVE_GIT "serve-git"

/* In the requests that follow, SANDBOX is the path of a sandbox's directory. */

/* `summary SANDBOX` gives a JSON object with the counts of the changes, by their kind. */
#define REVIEW_SUMMARY "summary"

/* The summary has this key too, if `settle` has work to do. */
#define REVIEW_UNSETTLED "unsettled"
/* `settle SANDBOX` completes the layer after a run; see review/settle.h. */
#define REVIEW_SETTLE "settle"
/* `check-host SANDBOX` answers with a word if the host's HEAD has left the sandbox's behind. */
#define REVIEW_CHECK_HOST "check-host"
/* `recover SANDBOX` completes an interrupted apply. */
#define REVIEW_RECOVER "recover"

/* `export-from SANDBOX GLOB DIR` carries out one --export. */
#define REVIEW_EXPORT_FROM "export-from"
