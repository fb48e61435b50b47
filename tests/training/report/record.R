# Writes recorded.json, what R's drop1 makes of the simulated births: Rscript record.R
library(splines)
d <- read.csv("../encoding/births.csv")
d$stage <- factor(findInterval(d$visits, c(1, 4)))
d$rare <- d$low * (d$age > 42)
logit <- function(formula) glm(formula, binomial, d, epsilon = 1e-14, maxit = 100)
fits <- list(
  plain = logit(low ~ age + lwt + factor(race) + smoke + ward),
  terms = logit(low ~ ns(age, 3) + log(lwt) + factor(race) * smoke + ward:visits),
  weights = glm(low ~ age + factor(race) + offset(exposure), binomial, d, w, epsilon = 1e-14),
  no_intercept = logit(low ~ factor(race) + age - 1),
  separated = suppressWarnings(logit(low ~ rare + lwt + ward))
)
tables <- suppressWarnings(lapply(fits, drop1, test = "LRT"))
tables$ordinal <- drop1(
  MASS::polr(stage ~ age + factor(race) + ward, d, control = list(reltol = 1e-15)), test = "Chisq"
)
entries <- sapply(names(tables), function(name) {
  rows <- tables[[name]][-1, ]
  figures <- sprintf("[%d, %.10g, %.10g]", rows$Df, rows$LRT, rows$`Pr(>Chi)`)
  sprintf('"%s": [%s]', name, paste(figures, collapse = ", "))
})
writeLines(c("{", paste(entries, collapse = ",\n"), "}"), "recorded.json")
