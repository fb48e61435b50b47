# Writes births.csv, a simulated table, and recorded.json, what R makes of it: Rscript record.R
library(splines)
set.seed(1)
n <- 400
d <- data.frame(
  age = round(runif(n, 15, 45)), lwt = round(exp(rnorm(n, 4.8, 0.25)), 1),
  visits = rpois(n, 3) * rbinom(n, 1, 0.7), race = sample(1:3, n, TRUE), smoke = rbinom(n, 1, 0.4),
  ward = sample(c("east", "west"), n, TRUE), w = sample(1:4, n, TRUE), exposure = round(rnorm(n), 2),
  dose = ifelse(runif(n) < 0.2, NA, round(runif(n, 0, 10), 1))
)
d$low <- rbinom(n, 1, plogis((d$age - 30)^2 / 100 - 1 + d$smoke * (d$race - 2) - log(d$lwt / 120)))
write.csv(d, "births.csv", row.names = FALSE, na = "")
# The first and the last are far outside the training range.
new <- data.frame(
  age = c(5, 20, 30, 70), lwt = c(20, 110, 150, 400), visits = c(0, 2, 5, 20), race = c(1, 2, 3, 2),
  smoke = c(0, 1, 1, 0), ward = c("east", "west", "west", "east"), exposure = c(0, 1, -1, 0),
  dose = c(-3, 2, 5, 14)
)
band <- function(x, ...) cut(x, c(-Inf, ..., Inf), right = FALSE)
logit <- function(formula) glm(formula, binomial, d, epsilon = 1e-15, maxit = 100)
fits <- list(
  formula = logit(low ~ ns(age, 3) + log(lwt) + factor(race) + smoke * ward),
  splines = logit(low ~ ns(age, 1) + ns(lwt, 2) + ns(exposure, 6)),
  tied_knots = logit(low ~ ns(visits, 4)),
  bands = logit(low ~ band(age, 20, 30) * log1p(visits)),
  products = logit(low ~ factor(race) * ns(age, 2) + smoke + factor(race):smoke),
  three_way = logit(low ~ factor(race) * ward * lwt),
  no_margin = logit(low ~ ward + ward:age + smoke:lwt),
  no_intercept = logit(low ~ age + log(age) + factor(race) * ward - 1),
  gaps = logit(low ~ ns(lwt, 3) + ns(dose, 2)),
  weights = glm(low ~ ns(lwt, 3) * smoke + offset(exposure), binomial, d, w, epsilon = 1e-15)
)
numbers <- function(x) paste0("[", paste(sprintf("%.10g", x), collapse = ", "), "]")
entries <- sapply(names(fits), function(name) {
  # A fit started at the optimum takes its errors from there, and not from the step before.
  first <- fits[[name]]
  weights <- first$prior.weights
  again <- glm.fit(model.matrix(first), first$y, weights, coef(first), offset = first$offset, family = binomial())
  first$qr <- again$qr
  link <- predict(first, new, se.fit = TRUE)
  sprintf(
    '"%s": {\n  "estimates": %s,\n  "errors": %s,\n  "scores": %s,\n  "score_errors": %s\n}', name,
    numbers(coef(first)), numbers(sqrt(diag(vcov(first)))), numbers(link$fit), numbers(link$se.fit)
  )
})
writeLines(c("{", paste(entries, collapse = ",\n"), "}"), "recorded.json")
