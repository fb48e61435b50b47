# Writes targets.csv, a simulated table, and recorded.json, what R makes of it: Rscript record.R
library(MASS)
library(splines)
set.seed(2)
rows <- 240
d <- data.frame(
  age = round(runif(rows, 20, 70)), dose = round(exp(rnorm(rows)), 2),
  ward = sample(c("east", "north", "west"), rows, TRUE), w = sample(1:4, rows, TRUE),
  n = sample(1:12, rows, TRUE), exposure = round(rnorm(rows, 0, 0.3), 2)
)
score <- (d$age - 45) / 20 + 0.6 * log(d$dose) - (d$ward == "west")
levels <- c("Low", "Medium", "High", "Severe")
d$grade <- cut(score + rlogis(rows), c(-Inf, -1, 0.3, 1.5, Inf), levels, ordered_result = TRUE)
d$k <- rbinom(rows, d$n, plogis(score))
write.csv(d, "targets.csv", row.names = FALSE)

numbers <- function(x) paste0("[", paste(sprintf("%.12g", x), collapse = ", "), "]")
entry <- function(name, ...) {
  parts <- list(...)
  fields <- paste0('"', names(parts), '": ', sapply(parts, numbers), collapse = ",\n    ")
  paste0('  "', name, '": {\n    ', fields, "\n  }")
}
ordinal <- function(name, formula, counts) {
  d$counts <- counts
  # polr takes its Hessian by differences, whose default step is too coarse for five digits.
  size <- ncol(model.matrix(formula, d)) + 2
  control <- list(reltol = 1e-16, maxit = 10000, ndeps = rep(1e-6, size))
  fit <- polr(formula, d, weights = counts, Hess = TRUE, control = control)
  table <- coef(summary(fit))
  entry(name, estimate = table[, 1], std_error = table[, 2], deviance = deviance(fit),
        aic = AIC(fit), bic = BIC(fit), probabilities = t(fitted(fit)[1:3, ]))
}
grouped <- function(name, formula) {
  fit <- glm(formula, binomial, d, epsilon = 1e-15, maxit = 100)
  table <- coef(summary(fit))
  entry(name, estimate = table[, 1], std_error = table[, 2], deviance = deviance(fit),
        null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit),
        log_likelihood = logLik(fit), dispersion = sum(residuals(fit, "pearson")^2) / fit$df.residual)
}
entries <- c(
  ordinal("polr", grade ~ age + dose + ward, 1),
  ordinal("polr, weights", grade ~ age + dose + ward, d$w),
  ordinal("polr, terms", grade ~ ns(age, 3) + log(dose) * ward, 1),
  grouped("cbind", cbind(k, n - k) ~ age + dose + ward),
  grouped("cbind, terms", cbind(k, n - k) ~ ns(age, 3) + log(dose) * ward + offset(exposure))
)
writeLines(c("{", paste(entries, collapse = ",\n"), "}"), "recorded.json")
