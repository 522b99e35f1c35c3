# Writes r_golden.json: a small simulated table, and what R's packages make of it. Run it in this folder.
suppressMessages({ library(glmnet); library(pROC); library(Hmisc); library(jsonlite) })
set.seed(7)
n <- 200
x <- matrix(round(rnorm(n * 8) + 0.5 * rnorm(n), 1), n, dimnames = list(NULL, paste0("x", 1:8)))
x[, 2] <- x[, 2] > 0
y <- rbinom(n, 1, plogis(-1.2 + x[, 1] + x[, 2] - 0.6 * x[, 3]))
d <- data.frame(x, y)
folds <- rep_len(1:5, n)

penalties <- max(glmnet(x, y, "binomial")$lambda) * 1.0001 * 0.02^(0:19 / 19)
lasso <- cv.glmnet(x, y, family = "binomial", foldid = folds, lambda = penalties, thresh = 1e-12)
model <- step(glm(y ~ ., binomial, d), direction = "backward", trace = 0)
d$new <- round(fitted(model), 4)
d$old <- round(fitted(glm(y ~ x1, binomial, d)), 4)
category <- function(risk) findInterval(risk, c(0.2, 0.8)) / 2
moves <- improveProb(d$old, d$new, y)
steps <- improveProb(category(d$old), category(d$new), y)
curves <- lapply(d[c("new", "old")], function(risk) roc(y, risk, direction = "<", quiet = TRUE))
test <- roc.test(curves$new, curves$old, method = "delong")

write_json(list(
  versions = lapply(sapply(c("base", "glmnet", "pROC", "Hmisc"), packageVersion, simplify = FALSE), format),
  x = x, y = y, new = d$new, old = d$old,
  lasso = as.vector(coef(lasso, s = "lambda.min"))[-1],
  kept = as.list(coef(model)),
  nri = c(moves$nri, moves$se.nri), category_nri = c(steps$nri, steps$se.nri), idi = c(moves$idi, moves$se.idi),
  auc = c(auc(curves$new), sqrt(pROC::var(curves$new))), delong_z = unname(test$statistic)
), "r_golden.json", digits = 8, auto_unbox = TRUE)
